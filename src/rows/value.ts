/** A value kept as text, because a JavaScript number or Date would round it. */
export interface Exact {
  /** `number`: a JSON number. `timestamp`: ISO 8601, a date alone or with a time. `json`: an object or an array. */
  readonly kind: 'number' | 'timestamp' | 'json';
  readonly text: string;
}

/** `null` is a stated null; `undefined` is a value that the row does not have. */
export type Value = string | boolean | null | undefined | Exact;

/** The value as a person would read it: empty for null and absent. */
export function textOf(value: Value): string {
  if (typeof value === 'string') return value;
  if (value === null || value === undefined) return '';
  return typeof value === 'boolean' ? String(value) : value.text;
}

/** Text that JSON spells as it is. */
const UNESCAPED = /^[ !#-[\]-\ud7ff]*$/;

export function jsonOf(value: Exclude<Value, undefined>): string {
  // JSON.stringify takes longer to start than a short text takes to test.
  if (typeof value === 'string' && UNESCAPED.test(value)) return `"${value}"`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  return value.kind === 'timestamp' ? `"${value.text}"` : value.text;
}

/** What JSON.parse would make of `jsonOf`: numbers are rounded. */
export function parsedOf(value: Exclude<Value, undefined>): unknown {
  if (value === null || typeof value !== 'object') return value;
  return value.kind === 'timestamp'
    ? value.text
    : value.kind === 'number'
      ? Number(value.text)
      : JSON.parse(value.text);
}

/** One JSON object of the cells that are present. */
export function jsonObjectOf(columns: readonly string[], cells: readonly Value[]): string {
  let members = '';
  columns.forEach((column, index) => {
    const cell = cells[index];
    if (cell !== undefined) members += `${members && ','}${jsonOf(column)}:${jsonOf(cell)}`;
  });
  return `{${members}}`;
}

/** Columns match whatever their case and padding. */
export function columnKey(name: string): string {
  return name.trim().toLowerCase();
}
