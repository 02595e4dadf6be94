const ZONE = String.raw`(?:Z|UTC|GMT|(?<offsetHour>[+-](?:[01]\d|2[0-3]))(?::?(?<offsetMinute>[0-5]\d))?)`;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

export const ISO_TIME = new RegExp(
  String.raw`^(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)(?:[T ](?<hour>\d\d):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?(?: ?${ZONE})?)?$`,
  'i',
);

/** The part of a time that each token of a format stands for, and what it matches. */
const TOKENS: ReadonlyMap<string, readonly [part: string, pattern: string]> = new Map([
  ['yyyy', ['year', '\\d{4}']],
  ['MMM', ['month', MONTHS.join('|')]],
  ['MM', ['month', '\\d\\d']],
  ['M', ['month', '\\d\\d?']],
  ['dd', ['day', '\\d\\d']],
  ['d', ['day', '\\d\\d?']],
  ['HH', ['hour', '\\d\\d']],
  ['H', ['hour', '\\d\\d?']],
  ['hh', ['hour', '0[1-9]|1[0-2]']],
  ['h', ['hour', '0?[1-9]|1[0-2]']],
  ['a', ['half', '[ap]m']],
  ['mm', ['minute', '\\d\\d']],
  ['ss', ['second', '\\d\\d']],
  ['S', ['fraction', '\\d+']],
  ['X', ['zone', ZONE]],
]);
const PARTS_BY_SIZE = ['year', 'month', 'day', 'hour', 'minute', 'second', 'fraction'];

const patterns = new Map<string, RegExp | undefined>();

/** What reads a format such as `dd/MM/yyyy HH:mm`; `undefined` if the format is not valid. */
export function patternOf(format: string): RegExp | undefined {
  if (!patterns.has(format)) patterns.set(format, compile(format));
  return patterns.get(format);
}

function compile(format: string): RegExp | undefined {
  const parts = new Set<string>();
  let source = '';
  let twelveHours = false;
  for (const [piece, quoted, letter] of format.matchAll(/'([^']*)'|([A-SU-Za-z])\2*|./gs)) {
    if (letter === undefined) {
      source += RegExp.escape(quoted ?? piece);
      continue;
    }
    const [part, pattern] = TOKENS.get('SX'.includes(letter) ? letter : piece) ?? [];
    if (part === undefined || parts.has(part)) return undefined;
    parts.add(part);
    twelveHours ||= letter === 'h';
    source += `(?<${part}>${pattern})`;
  }
  const count = PARTS_BY_SIZE.filter((part: string): boolean => parts.has(part)).length;
  const hasNoGaps = PARTS_BY_SIZE.slice(0, Math.max(count, 3)).every((part: string): boolean => parts.has(part));
  return hasNoGaps && twelveHours === parts.has('half') ? new RegExp(`^${source}$`, 'i') : undefined;
}

/** ISO 8601 for text that fits the pattern and names a real day and time. */
export function readCalendarTime(text: string, pattern: RegExp | undefined): string | undefined {
  const parts = pattern?.exec(text)?.groups;
  if (!parts) return undefined;
  const { year, month = '', day, hour, half, minute = '00', second = '00', fraction, offsetHour } = parts;
  const monthNumber = month.length === 3 ? MONTHS.indexOf(month.toLowerCase()) + 1 : Number(month);
  if (!isRealDay(Number(year), monthNumber, Number(day))) return undefined;
  const date = `${year}-${twoDigits(monthNumber)}-${twoDigits(Number(day))}`;
  if (hour === undefined) return date;
  const hours = half ? (Number(hour) % 12) + (/^p/i.test(half) ? 12 : 0) : Number(hour);
  if (hours > 23 || Number(minute) > 59 || Number(second) > 59) return undefined;
  const zone = offsetHour ? `${offsetHour}:${parts.offsetMinute ?? '00'}` : 'Z';
  return `${date}T${twoDigits(hours)}:${minute}:${second}${fraction ? `.${fraction}` : ''}${zone}`;
}

const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

function isRealDay(year: number, month: number, day: number): boolean {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = month === 2 && isLeap ? 29 : (DAYS_IN_MONTH[month - 1] ?? 0);
  return year >= 1 && day >= 1 && day <= days;
}

function twoDigits(number: number): string {
  return String(number).padStart(2, '0');
}
