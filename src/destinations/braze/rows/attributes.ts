import type { Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder } from '../../../prepare/encoder.ts';
import { toBoolean, toJson } from '../../../rows/coerce.ts';
import { textOf, type Value } from '../../../rows/value.ts';
import type { Reader, Shape } from '../../shape.ts';
import type { Plan, Target } from '../settings.ts';
import { checkAttributes, STRUCTURED_FIELDS } from './attribute-rules.ts';
import { asText, bindMembers, type Convert, type Member, type MembersReader, PayloadSource } from './columns.ts';
import { bindIdentifier } from './identifier.ts';
import { conflict, identifyingKeys, isSame, TRACK_COLUMNS, TRACK_KINDS, trackRecord } from './track.ts';
import { userEncoder } from './user-encoder.ts';

const asState: Convert = (cell: Value): string => textOf(cell).trim().toLowerCase();
/** A warehouse often holds a date of birth as midnight, and Braze takes only the date. */
const asDate: Convert = (cell: Value): string => textOf(cell).replace(/[T ]00:00:00(?:\.0+)?Z?$/, '');

/** Braze knows its profile fields only in lower case: in any other they would become custom attributes. */
const PROFILE_FIELDS: ReadonlyMap<string, Convert> = new Map([
  ...converted(asText, ['first_name', 'last_name', 'gender', 'country', 'home_city', 'language', 'time_zone']),
  ...converted(asText, ['date_of_first_session', 'date_of_last_session', 'marked_email_as_spam_at']),
  ...converted(asDate, ['dob']),
  ...converted(asState, ['email_subscribe', 'push_subscribe']),
  ...converted(toBoolean, ['email_open_tracking_disabled', 'email_click_tracking_disabled']),
  ...converted(toBoolean, ['_merge_objects', '_update_existing_only', 'push_token_import']),
  ...converted(toJson, [...STRUCTURED_FIELDS, 'user_alias']),
]);

/** These have no unset state. */
const NEVER_UNSET = new Set([
  'email_subscribe',
  'push_subscribe',
  'subscription_groups',
  'push_tokens',
  'push_token_import',
  '_merge_objects',
  '_update_existing_only',
]);

function converted(convert: Convert, names: readonly string[]): [string, Convert][] {
  return names.map((name: string): [string, Convert] => [name, convert]);
}

export function attributesEncoder({ target }: Plan): Encoder {
  const memberOf = (key: string, name: string): Member | undefined => {
    if (TRACK_COLUMNS.includes(key) || key === 'updated_at') return undefined;
    const convert = PROFILE_FIELDS.get(key);
    return { name: convert ? key : name, convert, unsets: target.empty === 'unset' && !NEVER_UNSET.has(key) };
  };
  const source = new PayloadSource(target, 'payload', (shape: Shape): MembersReader => bindMembers(shape, memberOf));
  return userEncoder({
    kinds: TRACK_KINDS,
    source,
    readsBeside: (key: string): boolean => TRACK_COLUMNS.includes(key),
    bind: (shape: Shape): RowEncoder => bindRow(shape, source, target),
  });
}

function bindRow(shape: Shape, source: PayloadSource, target: Target): RowEncoder {
  const readUser = bindIdentifier(shape, TRACK_KINDS);
  const readPayload = source.bind(shape);
  const contacts = ['email', 'phone']
    .filter((key: string): boolean => shape.has(key))
    .map((key: string): [string, Reader<Value>] => [key, shape.cell(key)]);

  return (cells: readonly Value[]): Encoded | Problem => {
    const user = readUser(cells);
    if (isProblem(user)) return user;
    const payload = readPayload(cells);
    if (isProblem(payload)) return payload;

    // An email or phone that does not identify the row is an attribute.
    let added: Record<string, string | null> | undefined;
    for (const [key, read] of contacts) {
      const cell = read(cells);
      if (cell === undefined || identifyingKeys(user.kind).includes(key)) continue;
      const text = textOf(cell).trim();
      if (text === '' && target.empty !== 'unset') continue;
      if (payload.value[key] === undefined) added = { ...added, [key]: text || null };
      else if (!isSame(key, text, payload.value[key])) return conflict(key);
    }
    return checkAttributes(payload) ?? trackRecord(target, user, payload, added);
  };
}
