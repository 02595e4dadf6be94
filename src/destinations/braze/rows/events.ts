import type { Problem } from '../../../fault.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder } from '../../../prepare/encoder.ts';
import { type Coerced, isUnconverted, toBoolean, toInteger, toNumber, toTimestamp } from '../../../rows/coerce.ts';
import type { Value } from '../../../rows/value.ts';
import { isEmpty, missingColumn, type Reader, type Shape } from '../../shape.ts';
import type { Plan, Target } from '../settings.ts';
import { asText, bindMembers, type Convert, type Member, PayloadSource } from './columns.ts';
import { checkEvent, EVENT_RULES, type EventRules, PURCHASE_RULES } from './event-rules.ts';
import { bindIdentifier } from './identifier.ts';
import { joinMembers, membersOf, parsePayload, quoted } from './payload.ts';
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
  const source = new PayloadSource(
    target,
    'payload',
    (shape: Shape): Reader<string | Problem> => bindColumns(shape, own),
  );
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

function bindColumns(shape: Shape, own: OwnFields): Reader<string | Problem> {
  const isProperty = (key: string): boolean => !own.has(key) && !isNotData(key) && key !== 'properties';
  const readOwn = bindMembers(shape, (key: string): Member | undefined =>
    own.has(key) ? { name: key, convert: own.get(key) } : undefined,
  );
  const readColumns = bindMembers(shape, (key: string, name: string): Member | undefined =>
    isProperty(key) ? { name } : undefined,
  );
  const readObject = shape.cell('properties');

  return (cells: readonly Value[]): string | Problem => {
    const fields = readOwn(cells);
    if (typeof fields !== 'string') return fields;
    const columns = readColumns(cells);
    if (typeof columns !== 'string') return columns;
    const properties = mergeProperties(columns, readObject(cells));
    if (typeof properties !== 'string') return properties;
    return joinMembers(fields, properties && `"properties":{${properties}}`);
  };
}

/** Adds the members of a PROPERTIES column to those of the other columns. */
function mergeProperties(members: string, cell: Value): string | Problem {
  if (isEmpty(cell)) return members;
  const object = parsePayload(cell, 'PROPERTIES');
  if (isProblem(object)) return object;
  const twice = Object.keys(JSON.parse(`{${members}}`)).find((name: string): boolean =>
    Object.hasOwn(object.value, name),
  );
  if (twice === undefined) return joinMembers(members, membersOf(object));
  return {
    code: 'duplicate_column',
    message: `${quoted(twice)} is both a column and a key of PROPERTIES. Remove one.`,
  };
}
