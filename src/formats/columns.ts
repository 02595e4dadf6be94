import { Fault } from '../fault.ts';
import { columnKey } from '../rows/value.ts';
import { MAX_COLUMNS, refusal, TOO_MANY_COLUMNS } from './limits.ts';

/** The index of the first name that repeats an earlier one, whatever its case and padding; -1 if none does. */
export function firstRepeat(names: readonly string[]): number {
  const seen = new Set<string>();
  return names.findIndex((name, index) => seen.add(columnKey(name)).size === index);
}

/** It quotes the header, which in a file without one is a row. */
export class DuplicateColumn extends Fault {
  readonly #header: readonly string[];

  constructor(header: readonly string[], name: string) {
    const quoted = JSON.stringify(name.slice(0, 100));
    super(
      'fail',
      'duplicate_column',
      `Two columns are named ${quoted} (case and padding do not count). Rename or remove one.`,
    );
    this.#header = header;
  }

  get header(): readonly string[] {
    return this.#header;
  }
}

export function checkHeader(names: readonly string[]): void {
  if (names.length > MAX_COLUMNS) throw refusal(TOO_MANY_COLUMNS);
  const repeated = names[firstRepeat(names)];
  if (repeated === undefined) return;
  throw new DuplicateColumn(names, repeated);
}
