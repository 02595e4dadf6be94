import type { Sync } from '../config/sync.ts';
import { UsageError } from '../fault.ts';
import { parseJsonObject } from '../formats/json/object.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RejectFilter, StoredReject } from '../ledger/rejects.ts';
import { masked, storedHash } from '../prepare/conceal.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import type { RowText } from '../prepare/prepared.ts';
import { columnKey, textOf } from '../rows/value.ts';

export interface UserColumns {
  /** The columns that hold a user's identifier in a table, besides its key. */
  readonly column?: readonly string[];
}

export interface UserFilter extends RejectFilter, UserColumns {
  /** Only the rows of the user with this identifier. */
  readonly user?: string;
}

/** Tells one user's rows from the others of a sync. */
export class User {
  /** The identifier, and its hash if the sync masks anything. */
  readonly names: readonly string[];
  readonly #sync: Sync;
  readonly #identifiers: ReadonlySet<string>;
  readonly #asWord: RegExp;

  constructor(sync: Sync, id: string, { column = [] }: UserColumns) {
    if (id.trim() === '') throw new UsageError("A user's identifier cannot be empty.");
    const { hashSalt } = fieldsPlanOf(sync, false);
    this.names = hashSalt ? [id, masked(id, hashSalt) as string] : [id];
    this.#sync = sync;
    const { key = [], identifiers = [...key, ...column] } = sync.traits;
    if (identifiers.length === 0)
      throw new UsageError(`${sync.name} has no key. Name the column that holds the identifier, with --column.`);
    this.#identifiers = new Set(identifiers.map(columnKey));
    const spellings = [...this.names, JSON.stringify(id).slice(1, -1), id.replaceAll('"', '""')].map(RegExp.escape);
    this.#asWord = new RegExp(`(?<![\\p{L}\\p{N}_.@-])(?:${spellings.join('|')})(?![\\p{L}\\p{N}_@-])`, 'iu');
  }

  /** Pieces of which a stored row of the user's holds one, however it is escaped. Empty text is in every row. */
  get clues(): string[] {
    const longest = (a: string, b: string): string => (b.length > a.length ? b : a);
    return this.names.map((name) => name.split(/[^a-z0-9]+/i).reduce(longest));
  }

  isNamedIn(text: string): boolean {
    return this.#asWord.test(text);
  }

  /** A row that could not be split has no columns, so the identifier counts anywhere in it. */
  owns({ raw, cells: json }: RowText): boolean {
    if (json === null) return this.isNamedIn(raw);
    const { columns, cells } = parseJsonObject(json);
    return columns.some((column, index) => {
      const sentAs = this.#sync.fields.get(columnKey(column))?.as ?? column;
      if (!this.#identifiers.has(columnKey(sentAs))) return false;
      const text = (storedHash(cells[index]) ?? textOf(cells[index])).trim();
      return this.names.some(
        (name) => text === name.trim() || (name.includes('@') && columnKey(text) === columnKey(name)),
      );
    });
  }
}

export async function* findRejects(ledger: Ledger, sync: Sync, filter: UserFilter = {}): AsyncGenerator<StoredReject> {
  const user = filter.user === undefined ? undefined : new User(sync, filter.user, filter);
  for await (const reject of ledger.rejects.list(sync.name, filter, user?.clues))
    if (user?.owns(reject) ?? true) yield reject;
}
