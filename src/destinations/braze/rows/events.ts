import type { Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder } from '../../../prepare/encoder.ts';
import { type Coerced, isUnconverted, toBoolean, toInteger, toNumber, toTimestamp } from '../../../rows/coerce.ts';
import type { Value } from '../../../rows/value.ts';
import { isEmpty, missingColumn, type Shape } from '../../shape.ts';
import type { Plan, Target } from '../settings.ts';
import { asText, bindMembers, type Convert, type Member, type MembersReader, PayloadSource } from './columns.ts';
import { checkEvent, EVENT_RULES, type EventRules, PURCHASE_RULES } from './event-rules.ts';
import { bindIdentifier } from './identifier.ts';
import { type JsonObject, joinMembers, membersOf, parsePayload, quoted } from './payload.ts';
import { isTime } from './time.ts';
import { TRACK_COLUMNS, TRACK_KINDS, trackRecord } from './track.ts';
import { userEncoder } from './user-encoder.ts';

/** The columns that `payload: columns` takes as the object's own fields. The rest are its properties. */
type OwnFields = ReadonlyMap<string, Convert>;

function asTime(cell: Value): Coerced {
  const time = toTimestamp(cell);
  return isUnconverted(time) && isTime(cell) ? cell : time;
}

const SHARED_FIELDS: OwnFields = new Map([
  ['time', asTime],
  ['app_id', asText],
  ['_update_existing_only', toBoolean],
]);

export function eventsEncoder({ target }: Plan): Encoder {
  return encoderOf(target, EVENT_RULES, new Map([['name', asText], ...SHARED_FIELDS]), ['name']);
}

export function purchasesEncoder({ target }: Plan): Encoder {
  const own: OwnFields = new Map([
    ['product_id', asText],
    ['currency', asText],
    ['price', toNumber],
    ['quantity', toInteger],
    ...SHARED_FIELDS,
  ]);
  return encoderOf(target, PURCHASE_RULES, own, ['product_id', 'currency', 'price']);
}

function encoderOf(target: Target, rules: EventRules, own: OwnFields, required: readonly string[]): Encoder {
  const source = new PayloadSource(target, 'payload', (shape: Shape): MembersReader => bindColumns(shape, own));
  return userEncoder({
    kinds: TRACK_KINDS,
    source,
    readsBeside: isNotData,
    checkHeader(shape: Shape): void {
      if (!source.fromColumns) return;
      for (const key of shape.has('updated_at') ? required : [...required, 'time']) {
        if (!shape.has(key)) throw missingColumn(`${key.toUpperCase()} column`);
      }
    },
    bind: (shape: Shape): RowEncoder => bindRow(shape, source, target, rules),
  });
}

function isNotData(key: string): boolean {
  return TRACK_COLUMNS.includes(key) || key === 'updated_at';
}

function bindRow(shape: Shape, source: PayloadSource, target: Target, rules: EventRules): RowEncoder {
  const readUser = bindIdentifier(shape, TRACK_KINDS);
  const readPayload = source.bind(shape);
  const readUpdatedAt = shape.cell('updated_at');
  return (cells: readonly Value[]): Encoded | Problem => {
    const user = readUser(cells);
    if (isProblem(user)) return user;
    const payload = readPayload(cells);
    if (isProblem(payload)) return payload;
    const problem = checkEvent(rules, payload);
    if (problem) return problem;
    if (payload.value.time) return trackRecord(target, user, payload);

    const time = toTimestamp(readUpdatedAt(cells));
    if (!time) return { code: rules.code, message: 'time is required, in ISO 8601. Add it, or an UPDATED_AT column.' };
    if (isUnconverted(time)) return { code: time.code, message: `UPDATED_AT: ${time.message}` };
    return trackRecord(target, user, payload, { time: time.text });
  };
}

function bindColumns(shape: Shape, own: OwnFields): MembersReader {
  const isProperty = (key: string): boolean => !own.has(key) && !isNotData(key) && key !== 'properties';
  const readOwn = bindMembers(shape, (key: string): Member | undefined =>
    own.has(key) ? { name: key, convert: own.get(key) } : undefined,
  );
  const readColumns = bindMembers(shape, (key: string, name: string): Member | undefined =>
    isProperty(key) ? { name } : undefined,
  );
  const readObject = shape.cell('properties');

  return (cells: readonly Value[], event: Record<string, unknown>): string | Problem => {
    const fields = readOwn(cells, event);
    if (typeof fields !== 'string') return fields;
    const ofColumns = {};
    const members = readColumns(cells, ofColumns);
    if (typeof members !== 'string') return members;
    const properties = mergeProperties({ members, value: ofColumns }, readObject(cells));
    if (isProblem(properties)) return properties;
    if (properties.members === '') return fields;
    event.properties = properties.value;
    return joinMembers(fields, `"properties":{${properties.members}}`);
  };
}

interface Properties {
  readonly members: string;
  readonly value: JsonObject;
}

/** Adds the members of a PROPERTIES column to those of the other columns. */
function mergeProperties(columns: Properties, cell: Value): Properties | Problem {
  if (isEmpty(cell)) return columns;
  const object = parsePayload(cell, 'PROPERTIES');
  if (isProblem(object)) return object;
  const twice = Object.keys(columns.value).find((name: string): boolean => Object.hasOwn(object.value, name));
  if (twice === undefined)
    return { members: joinMembers(columns.members, membersOf(object)), value: { ...columns.value, ...object.value } };
  return {
    code: 'duplicate_column',
    message: `${quoted(twice)} is both a column and a key of PROPERTIES. Remove one.`,
  };
}
