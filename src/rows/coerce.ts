import { z } from 'zod';
import type { Problem } from '../fault.ts';
import { ISO_TIME, patternOf, readCalendarTime } from './calendar.ts';
import { type Exact, textOf, type Value } from './value.ts';

/** Absent stays absent; null and blank text become null. A problem never quotes the value, which may be masked. */
export type Coerced<T extends Value = Value> = T | null | undefined | Problem;

export function isUnconverted(result: Coerced): result is Problem {
  return typeof result === 'object' && result !== null && 'code' in result;
}

function fromText<T extends Value>(value: Value, convert: (text: string) => Coerced<T>): Coerced<T> {
  if (value === undefined) return undefined;
  const text = textOf(value).trim();
  return text === '' ? null : convert(text);
}

function isExact(value: Value, kind: Exact['kind']): value is Exact {
  return typeof value === 'object' && value?.kind === kind;
}

export const numberFormat = z.enum(['decimal-point', 'decimal-comma']);
export type NumberFormat = z.infer<typeof numberFormat>;

/** Each captures the sign, the whole part, the fraction and the exponent. */
const PLAIN_NUMBER = /^([+-]?)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;
const FORMATTED_NUMBER: Record<NumberFormat, RegExp> = {
  'decimal-point': /^([+-]?)(\d*|[1-9]\d{0,2}(?:[,'’\s]\d{2,3})*[,'’\s]\d{3})(?:\.(\d*))?(e[+-]?\d+)?$/i,
  'decimal-comma': /^([+-]?)(\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,(\d*))?(e[+-]?\d+)?$/i,
};

export function toNumber(value: Value, format?: NumberFormat): Coerced<Exact> {
  if (isExact(value, 'number')) return value;
  return fromText(value, (text: string): Exact | Problem => {
    const pattern = format ? FORMATTED_NUMBER[format] : PLAIN_NUMBER;
    const [, sign, whole = '', fraction = '', exponent = ''] = pattern.exec(text) ?? [];
    if (whole === '' && fraction === '') return notANumber(text, format);
    const digits = whole.replace(/\D/g, '').replace(/^0+/, '') || '0';
    return { kind: 'number', text: `${sign === '-' ? '-' : ''}${digits}${fraction && `.${fraction}`}${exponent}` };
  });
}

function notANumber(text: string, format: NumberFormat | undefined): Problem {
  if (
    !/^[+-]?[.,]?\d/.test(text) ||
    !Object.values(FORMATTED_NUMBER).some((pattern: RegExp): boolean => pattern.test(text))
  ) {
    return { code: 'invalid_number', message: 'The value is not a number. Write it like 1234.5, or leave it empty.' };
  }
  const cause = format ? `The number's separators do not fit ${format}.` : "The number's separators are ambiguous.";
  return {
    code: 'ambiguous_number',
    message: `${cause} Under \`fields\`, give the column \`type: number\` and \`format: decimal-comma\` (1.234,50) or \`format: decimal-point\` (1,234.50).`,
  };
}

/** Keeps `1e999999999` from being written out. */
const MAX_EXPONENT = 1000;

/** The number times ten to the `power`, as digits; `undefined` unless that is a whole number. */
function scaled(number: string, power: number): string | undefined {
  const [, sign, whole = '', fraction = '', exponent = 'e0'] = PLAIN_NUMBER.exec(number) ?? [];
  const shift = Number(exponent.slice(1)) + power - fraction.length;
  const digits = `${whole}${fraction}`.replace(/^0+/, '');
  if (digits === '') return '0';
  if (shift > MAX_EXPONENT || (shift < 0 && /[^0]/.test(digits.slice(shift)))) return undefined;
  return `${sign}${shift < 0 ? digits.slice(0, shift) : digits + '0'.repeat(shift)}`;
}

export function toInteger(value: Value, format?: NumberFormat): Coerced<Exact> {
  const number = toNumber(value, format);
  if (!number || isUnconverted(number)) return number;
  const text = scaled(number.text, 0);
  if (text !== undefined) return { kind: 'number', text };
  return {
    code: 'invalid_integer',
    message: 'The value is not a whole number. Correct it, or give the column `type: number` under `fields`.',
  };
}

export function toBoolean(value: Value): Coerced<boolean> {
  return fromText(value, (text: string): boolean | Problem => {
    if (/^(?:true|t|yes|y|1)$/i.test(text)) return true;
    if (/^(?:false|f|no|n|0)$/i.test(text)) return false;
    return { code: 'invalid_boolean', message: 'The value is not a boolean. Write true or false, 1 or 0, yes or no.' };
  });
}

export function toJson(value: Value): Coerced {
  if (typeof value !== 'string') return value;
  return fromText(value, (text: string): Coerced => {
    try {
      const parsed: unknown = JSON.parse(text);
      if (parsed === null || typeof parsed === 'string' || typeof parsed === 'boolean') return parsed;
      return { kind: typeof parsed === 'number' ? 'number' : 'json', text };
    } catch {
      return { code: 'invalid_json', message: 'The value is not valid JSON. Check its quotes, commas and brackets.' };
    }
  });
}

/** Decimal places from the unit down to nanoseconds. */
const UNIX_FORMATS: ReadonlyMap<string, number> = new Map([
  ['unix-seconds', 9],
  ['unix-millis', 6],
  ['unix-micros', 3],
  ['unix-nanos', 0],
]);

export const timestampFormat = z
  .string()
  .refine(
    (format: string): boolean => UNIX_FORMATS.has(format) || patternOf(format) !== undefined,
    `must be ${[...UNIX_FORMATS.keys()].join(', ')}, or a pattern such as "dd/MM/yyyy HH:mm" with a year, a month and a day, made of yyyy, MM, MMM, dd, HH, hh with a, mm, ss, SSS, XXX and 'quoted text'`,
  );

/** A date alone stays a date. A time keeps its offset and every digit, and gets `Z` if it has no zone. */
export function toTimestamp(value: Value, format?: string): Coerced<Exact> {
  const wanted = isExact(value, 'timestamp') ? undefined : format;
  return fromText(value, (text: string): Exact | Problem => {
    const iso = readTime(text, wanted);
    if (iso !== undefined) return { kind: 'timestamp', text: iso };
    return {
      code: 'invalid_timestamp',
      message: wanted
        ? `The value is not a real date in the format ${wanted}. Correct it, or the column's \`format\` under \`fields\`.`
        : 'The value is not a real date in ISO 8601, such as 2026-04-03T09:30:00Z. For another layout, give the column `type: timestamp` and a `format` such as dd/MM/yyyy or unix-seconds under `fields`.',
    };
  });
}

function readTime(text: string, format: string | undefined): string | undefined {
  if (format === undefined) return readCalendarTime(text, ISO_TIME);
  const places = UNIX_FORMATS.get(format);
  return places === undefined ? readCalendarTime(text, patternOf(format)) : readUnixTime(text, places);
}

const NANOS_PER_SECOND = 1_000_000_000n;
const YEAR_1 = -62_135_596_800n;
const YEAR_10000 = 253_402_300_800n;

function readUnixTime(text: string, places: number): string | undefined {
  const number = toNumber(text);
  const digits = number && !isUnconverted(number) ? scaled(number.text, places) : undefined;
  if (digits === undefined || digits.length > 30) return undefined;
  const total = BigInt(digits);
  const nanos = ((total % NANOS_PER_SECOND) + NANOS_PER_SECOND) % NANOS_PER_SECOND;
  const seconds = (total - nanos) / NANOS_PER_SECOND;
  if (seconds < YEAR_1 || seconds >= YEAR_10000) return undefined;
  const fraction = `.${String(nanos).padStart(9, '0')}`.replace(/\.?(?:000)+$/, '');
  return `${new Date(Number(seconds) * 1000).toISOString().slice(0, 19)}${fraction}Z`;
}
