import type { ColumnType, Survey } from '../rows/column-type.ts';
import { type Input, START } from '../rows/input.ts';
import { columnKey, textOf, type Value } from '../rows/value.ts';
import { type FieldsPlan, storedHash } from './conceal.ts';
import type { Field } from './field-settings.ts';

/** What has been seen of one column. */
interface ColumnEvidence {
  readonly name: string;
  type: ColumnType | undefined;
  values: number;
  hasNanos: boolean;
}

const SAMPLE_ROWS = 10_000;
const CHUNK_ROWS = 2500;
// A leading zero or a plus sign marks a code, and so do as many digits as a phone or card number has.
const INTEGER_TEXT = /^(?:0|-?[1-9]\d{0,9})$/;
const DECIMAL_TEXT = /^-?(?:0|[1-9]\d*)\.\d+$/;
const INTEGER = /^-?\d{1,18}$/;
const NANOS = /:\d\d[.,]\d{6}0*[1-9]/;
const TIMES: readonly ColumnType[] = ['time', 'timestamp', 'instant'];

const FIELD_TYPES: Readonly<Record<NonNullable<Field['type']>, ColumnType>> = {
  string: 'text',
  number: 'decimal',
  integer: 'integer',
  boolean: 'boolean',
  timestamp: 'instant',
  json: 'json',
};

/** In CSV everything is text, so its look is all there is to go by. Elsewhere text was meant as text. */
function typeOf(value: NonNullable<Value>, goesByLook: boolean): ColumnType {
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value !== 'string') {
    if (value.kind === 'number') return INTEGER.test(value.text) ? 'integer' : 'decimal';
    return value.kind === 'json' && !storedHash(value) ? 'json' : 'text';
  }
  if (!goesByLook) return 'text';
  if (INTEGER_TEXT.test(value)) return 'integer';
  if (DECIMAL_TEXT.test(value)) return 'decimal';
  return /^(?:true|false)$/i.test(value) ? 'boolean' : 'text';
}

function widen(a: ColumnType | undefined, b: ColumnType): ColumnType {
  if (a === undefined || a === b) return b;
  return [a, b].every((type) => type === 'integer' || type === 'decimal') ? 'decimal' : 'text';
}

/** Without a header the whole input is read, because any row can bring a new column. */
async function sample(
  input: Input,
  wants: (column: string) => boolean,
): Promise<{ samples: ColumnEvidence[]; read: number }> {
  const samples = new Map<string, ColumnEvidence>();
  const sampleOf = (name: string): ColumnEvidence => {
    const found = samples.get(columnKey(name)) ?? { name, type: undefined, values: 0, hasNanos: false };
    samples.set(columnKey(name), found);
    return found;
  };
  const ofShape = new WeakMap<readonly string[], ColumnEvidence[]>();
  let read = 0;
  input.header?.forEach(sampleOf);
  for await (const { rows } of input.chunks(START, { chunkRows: CHUNK_ROWS, wants })) {
    for (const { columns, cells } of rows) {
      if (input.header && read === SAMPLE_ROWS) break;
      read += 1;
      const shape = ofShape.get(columns) ?? columns.map(sampleOf);
      ofShape.set(columns, shape);
      for (const [index, column] of shape.entries()) {
        const value = cells[index] ?? '';
        if (value === '' || column.values++ >= SAMPLE_ROWS) continue;
        column.type = widen(column.type, typeOf(value, isAllText(input)));
        column.hasNanos ||= NANOS.test(textOf(value));
      }
    }
    if (input.header && read === SAMPLE_ROWS) break;
  }
  return { samples: [...samples.values()], read };
}

function isAllText({ header, types }: Input): boolean {
  return header !== undefined && types === undefined;
}

/** Each column's type is the one that `fields` gives, else the input's own, else what its first values all fit. */
export async function survey(input: Input, { fields }: FieldsPlan): Promise<Survey> {
  const declared = new Map(input.header?.map((name, index) => [name, input.types?.[index]]));
  const needsLook = (name: string): boolean =>
    !fields.get(columnKey(name))?.drop && TIMES.includes(declared.get(name) ?? 'time');
  const { samples, read } = await sample(input, needsLook);
  const columns = samples.flatMap(({ name, type: seen = 'text', hasNanos }) => {
    const field = fields.get(columnKey(name));
    if (field?.drop) return [];
    const stated = field?.mask ? 'text' : field?.type && FIELD_TYPES[field.type];
    const type = stated ?? declared.get(name) ?? seen;
    const masked = field?.mask !== undefined;
    return { name: field?.as ?? name.trim(), type, masked, hasNanos: hasNanos && TIMES.includes(type) };
  });
  return { columns, isAllText: isAllText(input), isBlank: read === 0 && input.types === undefined };
}
