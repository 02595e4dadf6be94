import { columnKey } from '../rows/value.ts';
import { MAX_COLUMNS, refusal, TOO_MANY_COLUMNS } from './limits.ts';

/** The index of the first name that repeats an earlier one, whatever its case and padding; -1 if none does. */
export function firstRepeat(names: readonly string[]): number {
  const seen = new Set<string>();
  return names.findIndex((name, index) => seen.add(columnKey(name)).size === index);
}

export function checkHeader(names: readonly string[]): void {
  if (names.length > MAX_COLUMNS) throw refusal(TOO_MANY_COLUMNS);
  const repeated = names[firstRepeat(names)];
  if (repeated === undefined) return;
  throw refusal({
    code: 'duplicate_column',
    message: `Two columns are named ${JSON.stringify(repeated.slice(0, 100))} (case and padding do not count). Rename or remove one.`,
  });
}
