import type { Problem } from '../../fault.ts';
import { firstRepeat } from '../columns.ts';
import { MAX_COLUMNS, MB, TOO_MANY_COLUMNS } from '../limits.ts';

interface KeySet {
  readonly columns: readonly string[];
  readonly problem: Problem | undefined;
}

const MAX_KEY_SETS = 1000;
const MAX_CHARACTERS = 4 * MB;

function problemOf(keys: readonly string[]): Problem | undefined {
  if (keys.length > MAX_COLUMNS) return TOO_MANY_COLUMNS;
  const repeat = firstRepeat(keys);
  if (repeat < 0) return undefined;
  return {
    code: 'duplicate_key',
    message: `Key number ${repeat + 1} of the row repeats an earlier one (case and padding do not count). Rename or remove one.`,
  };
}

/** Gives rows with the same keys one `columns` array. */
export class KeySets {
  readonly #known = new Map<string, KeySet>();
  #characters = 0;
  #last: KeySet | undefined;

  of(keys: readonly string[]): KeySet {
    const last = this.#last;
    if (last?.columns.length === keys.length && keys.every((key, index) => key === last.columns[index])) return last;
    const id = JSON.stringify(keys);
    this.#last = this.#known.get(id) ?? this.#add(id);
    return this.#last;
  }

  #add(id: string): KeySet {
    if (this.#known.size === MAX_KEY_SETS || this.#characters > MAX_CHARACTERS) {
      this.#known.clear();
      this.#characters = 0;
    }
    // Parsed anew, because a slice would keep alive the megabyte of text that it was cut from.
    const columns: string[] = JSON.parse(id);
    const keySet = { columns, problem: problemOf(columns) };
    this.#known.set(id, keySet);
    this.#characters += id.length;
    return keySet;
  }
}
