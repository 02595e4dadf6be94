import type { TimeUnit } from 'hyparquet';

export const NANOS_PER: Record<TimeUnit, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };

const NANOS_PER_DAY = 86_400_000_000_000n;
const DAYS_PER_400_YEARS = 146_097;
const JULIAN_DAY_OF_1970 = 2_440_588n;

/** Neighbouring rows mostly share their day. */
let lastDate = { days: Number.NaN, text: '' };

function padded(value: number, digits: number): string {
  return String(value).padStart(digits, '0');
}

/** The calendar repeats every 400 years, which reaches the days that Date cannot hold. */
export function dateText(days: number): string {
  if (days === lastDate.days) return lastDate.text;
  const cycles = Math.floor(days / DAYS_PER_400_YEARS);
  const date = new Date((days - cycles * DAYS_PER_400_YEARS) * 86_400_000);
  const year = date.getUTCFullYear() + cycles * 400;
  const yearText = year >= 0 && year <= 9999 ? padded(year, 4) : `${year < 0 ? '-' : '+'}${padded(Math.abs(year), 6)}`;
  lastDate = { days, text: `${yearText}-${padded(date.getUTCMonth() + 1, 2)}-${padded(date.getUTCDate(), 2)}` };
  return lastDate.text;
}

/** With 0, 3, 6 or 9 decimals: as few as hold the value. */
export function timeText(nanosOfDay: number): string {
  const seconds = Math.floor(nanosOfDay / 1e9);
  const clock = `${padded(Math.floor(seconds / 3600), 2)}:${padded(Math.floor(seconds / 60) % 60, 2)}:${padded(seconds % 60, 2)}`;
  const nanos = nanosOfDay % 1e9;
  return nanos === 0 ? clock : `${clock}.${padded(nanos, 9).replace(/(000)+$/, '')}`;
}

export function timestampText(nanos: bigint): string {
  const rest = Number(nanos % NANOS_PER_DAY);
  const days = Number(nanos / NANOS_PER_DAY);
  return rest < 0
    ? `${dateText(days - 1)}T${timeText(rest + Number(NANOS_PER_DAY))}`
    : `${dateText(days)}T${timeText(rest)}`;
}

/** Spark works out the day in microseconds that wrap at 64 bits, so far dates are right only if they wrap back. */
export function int96Nanos(bytes: Uint8Array): bigint {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const nanos = (BigInt(view.getInt32(8, true)) - JULIAN_DAY_OF_1970) * NANOS_PER_DAY + view.getBigInt64(0, true);
  return BigInt.asIntN(64, nanos / 1000n) * 1000n + (nanos % 1000n);
}
