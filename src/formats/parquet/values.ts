import type { SchemaElement, TimeUnit } from 'hyparquet';
import type { ColumnType } from '../../rows/column-type.ts';
import type { Value } from '../../rows/value.ts';
import { parseJsonValue } from '../json/object.ts';
import { dateText, int96Nanos, NANOS_PER, timestampText, timeText } from './time.ts';

/** A value as Parquet stores it. */
export type Stored = boolean | number | bigint | Uint8Array;

/** Gives undefined for bytes that are not the text, or the JSON, that they should be. */
export type ToValue = (stored: Stored) => Value;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function bytesOf(stored: Stored): Buffer {
  if (!(stored instanceof Uint8Array)) throw new TypeError('The annotation does not fit the stored type');
  return Buffer.from(stored.buffer, stored.byteOffset, stored.length);
}

function integerOf(stored: Stored): bigint {
  if (!(stored instanceof Uint8Array)) return BigInt(stored);
  return BigInt.asIntN(stored.length * 8, BigInt(`0x0${bytesOf(stored).toString('hex')}`));
}

function text(stored: Stored): string | undefined {
  try {
    return utf8.decode(stored as Uint8Array);
  } catch {
    return undefined;
  }
}

function json(stored: Stored): Value {
  const source = text(stored);
  return source === undefined ? undefined : parseJsonValue(source);
}

function number(digits: Stored | string): Value {
  return { kind: 'number', text: String(digits) };
}

/** The fewest digits that read back as the same float: 1.1, not 1.100000023841858. JSON has no NaN, so that is text. */
function float(value: number, narrow?: (wide: number) => number): Value {
  if (!Number.isFinite(value)) return String(value);
  if (Object.is(value, -0)) return number('-0.0');
  if (narrow === undefined || Number.isSafeInteger(value)) return number(value);
  // A 32-bit float keeps any 6 digits, so rounding to 6 also finds the shorter spellings.
  for (let digits = narrow === Math.fround ? 6 : 1; ; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (narrow(rounded) === value) return number(rounded);
  }
}

function decimal(unscaled: bigint, scale: number): Value {
  if (scale === 0) return number(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return number(`${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`);
}

function timestamp(nanos: bigint, utc: boolean): Value {
  return { kind: 'timestamp', text: utc ? `${timestampText(nanos)}Z` : timestampText(nanos) };
}

function float16(stored: Stored): Value {
  return float(new DataView(bytesOf(stored).buffer, bytesOf(stored).byteOffset, 2).getFloat16(0, true), Math.f16round);
}

/** What a leaf's values are, and how to read one. */
type Handling = readonly [ColumnType, ToValue];

function uuid(stored: Stored): Value {
  return bytesOf(stored)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Older writers give only the converted type, such as TIMESTAMP_MILLIS, whose times are in UTC. */
function annotated(element: SchemaElement): Handling | 'unsupported' | undefined {
  const { logical_type: logical, converted_type: converted = '', type } = element;
  const [family, detail] = converted.split('_');
  const unit = logical && 'unit' in logical ? logical.unit : (detail as TimeUnit);
  const utc = logical && 'isAdjustedToUTC' in logical ? logical.isAdjustedToUTC : true;
  const scale = (logical?.type === 'DECIMAL' ? logical.scale : element.scale) ?? 0;
  const unsigned = logical?.type === 'INTEGER' && !logical.isSigned;
  switch (unsigned ? 'UINT' : (logical?.type ?? family)) {
    case 'UINT':
      return type === 'INT64'
        ? ['decimal', (stored) => number(BigInt.asUintN(64, integerOf(stored)))]
        : ['integer', (stored) => number(BigInt.asUintN(32, integerOf(stored)))];
    case 'DECIMAL':
      return scale < 0 || scale > 1000 ? 'unsupported' : ['decimal', (stored) => decimal(integerOf(stored), scale)];
    case 'DATE':
      return ['date', (stored) => ({ kind: 'timestamp', text: dateText(Number(stored)) })];
    case 'TIME':
      return ['time', (stored) => timeText(Number(integerOf(stored) * NANOS_PER[unit]))];
    case 'TIMESTAMP':
      return [utc ? 'instant' : 'timestamp', (stored) => timestamp(integerOf(stored) * NANOS_PER[unit], utc)];
    case 'UUID':
      return ['uuid', uuid];
    case 'JSON':
      return ['json', json];
    case 'FLOAT16':
      return ['float', float16];
    case 'BSON':
    case 'INTERVAL':
    case 'GEOMETRY':
    case 'GEOGRAPHY':
      return 'unsupported';
    default:
      return undefined;
  }
}

/** hyparquet's own conversions round decimals and cut timestamps to milliseconds. */
export function handlingOf(element: SchemaElement): Handling | 'unsupported' {
  if (element.type === 'INT96') return ['instant', (stored) => timestamp(int96Nanos(bytesOf(stored)), true)];
  const handling = annotated(element);
  if (handling) return handling;
  switch (element.type) {
    case 'BOOLEAN':
      return ['boolean', Boolean];
    case 'INT32':
    case 'INT64':
      return ['integer', number];
    case 'FLOAT':
      return ['float', (stored) => float(Number(stored), Math.fround)];
    case 'DOUBLE':
      return ['float', (stored) => float(Number(stored))];
    default:
      return ['text', text];
  }
}
