import { Fault } from '../../fault.ts';
import { dateText, timestampText, timeText } from '../../formats/parquet/time.ts';
import { printable } from '../../printable.ts';
import { isUnconverted, toJson } from '../../rows/coerce.ts';
import type { ColumnType } from '../../rows/column-type.ts';
import type { Value } from '../../rows/value.ts';
import type { ResultColumn } from './reply.ts';

/** Gives `undefined` for a cell that is not in its type's form. */
type Decode<T = Value> = (cell: string) => T | undefined;

export const NANOS_PER_DAY = 86_400_000_000_000n;

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const INTEGER = /^-?\d+$/;
const DAYS = /^-?\d{1,8}$/;
/** Twelve digits reach past the year 9999, and keep nanoseconds from being taken for seconds. */
const SECONDS = /^-?\d{1,12}(?:\.\d{1,9})?$/;
const ZONED = /^(\S+) (\d{1,4})$/;
const STRING_OR_NOT_JSON = /"[^"\\]*(?:\\.[^"\\]*)*"|undefined|NaN|-?Infinity/g;
const CAST_IT = 'Cast it to VARCHAR, or leave it out, in a view or a query.';
const ZONE_BIAS = 1440;

/** JSON has no such numbers, so they are text. */
const NOT_FINITE: ReadonlyMap<string, string> = new Map([
  ['nan', 'NaN'],
  ['inf', 'Infinity'],
  ['infinity', 'Infinity'],
  ['-inf', '-Infinity'],
  ['-infinity', '-Infinity'],
]);

function number(cell: string): Value {
  return NUMBER.test(cell) ? { kind: 'number', text: cell } : undefined;
}

function float(cell: string): Value {
  return number(cell) ?? NOT_FINITE.get(cell.toLowerCase());
}

function boolean(cell: string): Value {
  return cell === 'true' || cell === 'false' ? cell === 'true' : undefined;
}

/** The sign covers the fraction too: -0.25 is a quarter of a second before 1970. */
function nanosOfSeconds(cell: string): bigint | undefined {
  if (!SECONDS.test(cell)) return undefined;
  const point = cell.indexOf('.');
  const nanos = point < 0 ? 0 : Number(cell.slice(point + 1)) * 10 ** (point + 10 - cell.length);
  return BigInt(Number.parseInt(cell, 10)) * 1_000_000_000n + BigInt(cell.startsWith('-') ? -nanos : nanos);
}

function date(cell: string): Value {
  return DAYS.test(cell) ? { kind: 'timestamp', text: dateText(Number(cell)) } : undefined;
}

function time(cell: string): Value {
  const nanos = nanosOfSeconds(cell);
  return nanos !== undefined && nanos >= 0n && nanos < NANOS_PER_DAY ? timeText(Number(nanos)) : undefined;
}

function timestamp(nanos: bigint | undefined, zone: string): Value {
  return nanos === undefined ? undefined : { kind: 'timestamp', text: timestampText(nanos) + zone };
}

function zoned(cell: string): Value {
  const [, seconds = '', biased] = ZONED.exec(cell) ?? [];
  const nanos = nanosOfSeconds(seconds);
  const minutes = Number(biased) - ZONE_BIAS;
  if (nanos === undefined || Math.abs(minutes) >= ZONE_BIAS) return undefined;
  const zone = minutes === 0 ? 'Z' : `${minutes < 0 ? '-' : '+'}${timeText(Math.abs(minutes) * 60e9).slice(0, 5)}`;
  return timestamp(nanos + BigInt(minutes * 60e9), zone);
}

function asJsonToken(token: string): string {
  if (token === 'undefined') return 'null';
  return token.startsWith('"') ? token : `"${token}"`;
}

/** Snowflake indents its JSON, writes a NULL in an array as `undefined`, and leaves NaN and Infinity bare. */
function json(cell: string): Value {
  const text = cell.replace(/\n */g, '');
  const value = toJson(/undefined|NaN|Infinity/.test(text) ? text.replace(STRING_OR_NOT_JSON, asJsonToken) : text);
  return isUnconverted(value) ? undefined : value;
}

const TYPES: Readonly<Record<string, readonly [ColumnType, Decode]>> = {
  fixed: ['decimal', number],
  decfloat: ['decimal', number],
  real: ['float', float],
  text: ['text', (cell) => cell],
  binary: ['text', (cell) => (/^[\dA-F]*$/i.test(cell) ? cell : undefined)],
  boolean: ['boolean', boolean],
  date: ['date', date],
  time: ['time', time],
  timestamp_ntz: ['timestamp', (cell) => timestamp(nanosOfSeconds(cell), '')],
  timestamp_ltz: ['instant', (cell) => timestamp(nanosOfSeconds(cell), 'Z')],
  timestamp_tz: ['instant', zoned],
  variant: ['json', json],
  object: ['json', json],
  array: ['json', json],
  map: ['json', json],
  vector: ['json', json],
};

/** The types that can be a change time, as epoch nanoseconds. A time without a zone counts as UTC. */
const INSTANTS: Readonly<Record<string, Decode<bigint>>> = {
  date: (cell) => (DAYS.test(cell) ? BigInt(cell) * NANOS_PER_DAY : undefined),
  timestamp_ntz: nanosOfSeconds,
  timestamp_ltz: nanosOfSeconds,
  timestamp_tz: (cell) => nanosOfSeconds(ZONED.exec(cell)?.[1] ?? ''),
};

type CellReader<T> = (cell: unknown) => T | null;

function subjectOf({ name, type }: ResultColumn): string {
  return `The column ${printable(name)} (${type.toUpperCase()})`;
}

function readerOf<T>(column: ResultColumn, decode: Decode<T>): CellReader<T> {
  return (cell): T | null => {
    if (cell === null) return null;
    const value = typeof cell === 'string' ? decode(cell) : undefined;
    if (value !== undefined) return value;
    throw new Fault('fail', 'snowflake_bad_value', `${subjectOf(column)} has a value in an unknown form. ${CAST_IT}`);
  };
}

function handlingOf(column: ResultColumn): readonly [ColumnType, Decode] {
  const handling = TYPES[column.type];
  if (handling) return handling;
  throw new Fault('wait', 'snowflake_column_type', `${subjectOf(column)} has a type that cannot be read. ${CAST_IT}`);
}

export function columnTypeOf(column: ResultColumn): ColumnType {
  const fits64Bits = column.type === 'fixed' && column.scale === 0 && (column.precision ?? 38) <= 18;
  return fits64Bits ? 'integer' : handlingOf(column)[0];
}

export function valueReader(column: ResultColumn): CellReader<Value> {
  return readerOf(column, handlingOf(column)[1]);
}

export function integerReader(column: ResultColumn): CellReader<bigint> {
  return readerOf(column, (cell) => (INTEGER.test(cell) ? BigInt(cell) : undefined));
}

export function isInstant({ type }: ResultColumn): boolean {
  return Object.hasOwn(INSTANTS, type);
}

export function instantReader(column: ResultColumn): CellReader<bigint> {
  return readerOf(column, (cell) => INSTANTS[column.type]?.(cell));
}
