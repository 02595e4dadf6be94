const ZONE = String.raw`(?:Z|UTC|GMT|(?<offsetHour>[+-](?:[01]\d|2[0-3]))(?::?(?<offsetMinute>[0-5]\d))?)`;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

const PARTS = [
  'year',
  'month',
  'day',
  'hour',
  'minute',
  'second',
  'fraction',
  'half',
  'offsetHour',
  'offsetMinute',
] as const;

export interface TimePattern {
  readonly regex: RegExp;
  /** Each part's place in a match. It lies past the end for a part that the pattern lacks. */
  readonly places: Readonly<Record<(typeof PARTS)[number], number>>;
}

/** Turns named groups into numbered ones, since building a match's `groups` takes longer than the match. */
function numbered(source: string): TimePattern {
  const names: string[] = [];
  const plain = source.replace(/\(\?<(\w+)>/g, (_: string, name: string): string => {
    names.push(name);
    return '(';
  });
  const places = PARTS.map((part): [string, number] => [part, names.indexOf(part) + 1 || names.length + 1]);
  return { regex: new RegExp(plain, 'i'), places: Object.fromEntries(places) as TimePattern['places'] };
}

export const ISO_TIME = numbered(
  String.raw`^(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)(?:[T ](?<hour>\d\d):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?(?: ?${ZONE})?)?$`,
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
const PARTS_BY_SIZE = PARTS.slice(0, PARTS.indexOf('fraction') + 1);

const patterns = new Map<string, TimePattern | undefined>();

/** What reads a format such as `dd/MM/yyyy HH:mm`; `undefined` if the format is not valid. */
export function patternOf(format: string): TimePattern | undefined {
  if (!patterns.has(format)) patterns.set(format, compile(format));
  return patterns.get(format);
}

function compile(format: string): TimePattern | undefined {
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
  return hasNoGaps && twelveHours === parts.has('half') ? numbered(`^${source}$`) : undefined;
}

/** ISO 8601 for text that fits the pattern and names a real day and time. */
export function readCalendarTime(text: string, pattern: TimePattern | undefined): string | undefined {
  const match = pattern?.regex.exec(text);
  if (!pattern || !match) return undefined;
  const { places } = pattern;
  const [year, month = '', day = ''] = [match[places.year], match[places.month], match[places.day]];
  const monthNumber = month.length === 3 ? MONTHS.indexOf(month.toLowerCase()) + 1 : Number(month);
  if (!isRealDay(Number(year), monthNumber, Number(day))) return undefined;
  const date = `${year}-${twoDigits(monthNumber)}-${twoDigits(Number(day))}`;
  const [hour, half] = [match[places.hour], match[places.half]];
  if (hour === undefined) return date;
  const hours = half ? (Number(hour) % 12) + (/^p/i.test(half) ? 12 : 0) : Number(hour);
  const [minute, second] = [match[places.minute] ?? '00', match[places.second] ?? '00'];
  if (hours > 23 || minute > '59' || second > '59') return undefined;
  const [fraction, offsetHour] = [match[places.fraction], match[places.offsetHour]];
  const zone = offsetHour ? `${offsetHour}:${match[places.offsetMinute] ?? '00'}` : 'Z';
  return `${date}T${twoDigits(hours)}:${minute}:${second}${fraction ? `.${fraction}` : ''}${zone}`;
}

const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

function isRealDay(year: number, month: number, day: number): boolean {
  const isLeap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days = month === 2 && isLeap ? 29 : (DAYS_IN_MONTH[month - 1] ?? 0);
  return year >= 1 && day >= 1 && day <= days;
}

function twoDigits(number: number): string {
  return number < 10 ? `0${number}` : `${number}`;
}
