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

export function jsonOf(value: Exclude<Value, undefined>): string {
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  return value.kind === 'timestamp' ? `"${value.text}"` : value.text;
}

/** One JSON object of the cells that are present. */
export function jsonObjectOf(columns: readonly string[], cells: readonly Value[]): string {
  const members = columns.flatMap((column, index) => {
    const cell = cells[index];
    return cell === undefined ? [] : `${JSON.stringify(column)}:${jsonOf(cell)}`;
  });
  return `{${members.join(',')}}`;
}

/** Columns match whatever their case and padding. */
export function columnKey(name: string): string {
  return name.trim().toLowerCase();
}
