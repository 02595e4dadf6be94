import { ISO_TIME, patternOf, readCalendarTime, type TimePattern } from '../../../rows/calendar.ts';

/** Beside ISO 8601 in both its forms, Braze takes a colon before the milliseconds. */
const TIMES = [
  ISO_TIME,
  ...['yyyy-MM-ddTHH:mm:ss:SSSX', 'yyyy-MM-ddTHH:mm:ss:SSS', 'yyyyMMddTHHmmssX', 'yyyyMMddTHHmmss'].map(patternOf),
];

export function isTime(value: unknown): boolean {
  return (
    typeof value === 'string' &&
    TIMES.some((pattern?: TimePattern): boolean => readCalendarTime(value, pattern) !== undefined)
  );
}

/** Attributes may also be `MM/dd/yyyy`, or start with a weekday. */
export function isAttributeTime(value: unknown): boolean {
  if (typeof value !== 'string') return false;
  return (
    isTime(value) ||
    readCalendarTime(value, patternOf('MM/dd/yyyy')) !== undefined ||
    /^[A-Z][a-z]{2} .* \d{4}$/.test(value)
  );
}
