import { Fault, type Problem } from '../fault.ts';
import {
  type Coerced,
  isUnconverted,
  type NumberFormat,
  toBoolean,
  toInteger,
  toJson,
  toNumber,
  toTimestamp,
} from '../rows/coerce.ts';
import { columnKey, textOf, type Value } from '../rows/value.ts';
import { type FieldsPlan, masked, storedHash } from './conceal.ts';
import type { Encoded, Encoder, RowEncoder } from './encoder.ts';
import type { Field } from './field-settings.ts';

type Convert = (value: Value) => Coerced;

/** A column that is kept. */
interface Kept {
  readonly index: number;
  readonly column: string;
  readonly name: string;
  readonly convert: Convert | undefined;
}

const TYPES: Readonly<Record<NonNullable<Field['type']>, (value: Value, format?: string) => Coerced>> = {
  string: (value) => (value === null || value === undefined ? value : textOf(value)),
  number: (value, format) => toNumber(value, format as NumberFormat | undefined),
  integer: (value, format) => toInteger(value, format as NumberFormat | undefined),
  boolean: toBoolean,
  timestamp: toTimestamp,
  json: toJson,
};

function converter(field: Field | undefined, { hashSalt, isReplay }: FieldsPlan): Convert | undefined {
  const { mask, type, format } = field ?? {};
  const convert: Convert | undefined = mask
    ? (value) => masked(value, hashSalt)
    : type && ((value) => TYPES[type](value, format));
  return isReplay ? (value) => storedHash(value) ?? (convert ? convert(value) : value) : convert;
}

function keep(columns: readonly string[], plan: FieldsPlan): Kept[] {
  return columns.flatMap((column, index) => {
    const field = plan.fields.get(columnKey(column));
    return field?.drop ? [] : { index, column, name: field?.as ?? column, convert: converter(field, plan) };
  });
}

function renameClash(kept: readonly Kept[]): Problem | undefined {
  const clash = Map.groupBy(kept, ({ name }) => columnKey(name))
    .values()
    .find((same) => same.length > 1 && same.some(({ name, column }) => name !== column));
  return (
    clash && {
      code: 'duplicate_column',
      message: `After the renames under \`fields\`, two columns are named ${clash[0]?.name}. Rename or drop one of them.`,
    }
  );
}

/** Puts `fields` in front of an encoder: it then sees columns renamed, dropped, typed and masked. */
export function withFields(encoder: Encoder, plan: FieldsPlan): Encoder {
  if (plan.fields.size === 0 && !plan.isReplay) return encoder;
  const namesOf = (columns: readonly string[]): string[] => keep(columns, plan).map(({ name }) => name);
  return {
    checkHeader(columns: readonly string[]): void {
      const clash = renameClash(keep(columns, plan));
      if (clash) throw new Fault('fail', clash.code, clash.message);
      encoder.checkHeader(namesOf(columns));
    },

    wants: (column) => namesOf([column]).some((name) => encoder.wants(name)),

    bind(columns: readonly string[]): RowEncoder {
      const kept = keep(columns, plan);
      const encode = encoder.bind(kept.map(({ name }) => name));
      const clash = renameClash(kept);
      return (cells: readonly Value[]): Encoded | Problem => {
        if (clash) return clash;
        const values: Value[] = [];
        for (const { index, column, convert } of kept) {
          const value = convert ? convert(cells[index]) : cells[index];
          if (isUnconverted(value)) return { code: value.code, message: `Column ${column}: ${value.message}` };
          values.push(value);
        }
        return encode(values);
      };
    },

    scan: (header) => encoder.scan?.(header && namesOf(header)),
    show: (record) => encoder.show(record),
  };
}
