import { columnKey } from '../rows/value.ts';
import { MAX_COLUMNS, refusal, TOO_MANY_COLUMNS } from './limits.ts';

/** The index of the first name that repeats an earlier one, whatever its case and padding; -1 if none does. */
export function firstRepeat(names: readonly string[]): number {
  const seen = new Set<string>();
  return names.findIndex((name, index) => seen.add(columnKey(name)).size === index);
}

/** What may be the first row of a file without a header is data, and is not quoted. */
export function checkHeader(names: readonly string[], mayBeData = false): void {
  if (names.length > MAX_COLUMNS) throw refusal(TOO_MANY_COLUMNS);
  const index = firstRepeat(names);
  const repeated = names[index];
  if (repeated === undefined) return;
  const which = mayBeData ? `like column ${index + 1}` : JSON.stringify(repeated.slice(0, 100));
  const hint = mayBeData ? ' If the file has no header, set `csv.header: false` and `csv.columns`.' : '';
  throw refusal({
    code: 'duplicate_column',
    message: `Two columns are named ${which} (case and padding do not count). Rename or remove one.${hint}`,
  });
}
