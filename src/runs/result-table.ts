import { Fault, type Problem } from '../fault.ts';
import type { Segment } from '../ledger/queries.ts';
import type { ColumnType } from '../rows/column-type.ts';
import type { Position } from '../rows/input.ts';
import type { Slice, Table } from '../rows/table.ts';
import type { QueryResult, ResultRow } from '../sources/query-source.ts';

/** A page and a place in it, and the row before that place: its digest, and how many identical rows came before it. */
type Cursor = [page: number, offset: number, digest: string, repeat: number];

export type Span = Pick<Segment, 'firstKey' | 'lastKey'>;

export interface ResultAccess {
  /** `undefined` once the result has expired. */
  page(index: number): Promise<readonly ResultRow[] | undefined>;
  /** The members, among others, of the rows in the span that earlier runs have dealt with. */
  seen?(span: Span): Promise<ReadonlySet<string>>;
  /** Stores a segment durably. */
  record?(segment: Omit<Segment, 'runId'>): Promise<void>;
}

export const RESULT_EXPIRED: Problem = {
  code: 'result_expired',
  message:
    "The query's result expired before it was read to the end. The next run queries again, and skips what was delivered.",
};

/** Text that sorts as rows do. A row with no time comes first. */
export function keyOf(changedAt: bigint | null, digest: bigint = -(2n ** 63n)): string {
  const time = changedAt === null ? 0n : changedAt + 2n ** 71n;
  return time.toString(16).padStart(18, '0') + (digest + 2n ** 63n).toString(16).padStart(16, '0');
}

/** A query's result, without the rows that earlier runs of its chain have dealt with. */
export class ResultTable implements Table {
  readonly header: readonly string[];
  readonly types: readonly ColumnType[];
  hasExpired = false;
  readonly #pageCount: number;
  readonly #access: ResultAccess;
  readonly #pages = new Map<number, ReturnType<ResultAccess['page']>>();

  constructor(result: QueryResult, access: ResultAccess) {
    this.header = result.header;
    this.types = result.types;
    this.#pageCount = result.pages;
    this.#access = access;
  }

  async rowsAfter(position: Position, count: number): Promise<Slice | undefined> {
    let [page, offset, digest, repeat]: Cursor = position.token ? JSON.parse(position.token) : [0, 0, '', 0];
    while (page < this.#pageCount) {
      const all = await this.#page(page);
      const rows = all.slice(offset, offset + count);
      [page, offset] = offset + count < all.length ? [page, offset + count] : [page + 1, 0];
      const seen = rows.length > 0 ? await this.#access.seen?.(spanOf(rows)) : undefined;
      const members: string[] = [];
      const fresh = rows.filter((row) => {
        // Identical rows are neighbours, and each of them counts.
        const own = row.digest.toString(36);
        [digest, repeat] = [own, own === digest ? repeat + 1 : 0];
        const member = repeat === 0 ? own : `${own}.${repeat}`;
        return !seen?.has(member) && members.push(member);
      });
      if (fresh.length === 0) continue;
      await this.#access.record?.({ firstRow: position.row + 1, ...spanOf(fresh), members });
      const end = {
        row: position.row + fresh.length,
        token: JSON.stringify([page, offset, digest, repeat] satisfies Cursor),
      };
      return { rows: fresh.map(({ cells }) => cells), end };
    }
    return undefined;
  }

  /** Keeps this page and fetches the next. */
  async #page(index: number): Promise<readonly ResultRow[]> {
    for (const kept of this.#pages.keys()) if (kept !== index && kept !== index + 1) this.#pages.delete(kept);
    for (const wanted of [index, index + 1]) {
      if (wanted >= this.#pageCount || this.#pages.has(wanted)) continue;
      const page = this.#access.page(wanted);
      page.catch(() => {}); // It is awaited in its turn, unless the run ends first.
      this.#pages.set(wanted, page);
    }
    const rows = await this.#pages.get(index);
    if (rows) return rows;
    this.hasExpired = true;
    throw new Fault('fail', RESULT_EXPIRED.code, RESULT_EXPIRED.message);
  }
}

function spanOf(rows: readonly ResultRow[]): Span {
  const [first, last] = [rows[0], rows.at(-1)] as [ResultRow, ResultRow];
  return { firstKey: keyOf(first.changedAt, first.digest), lastKey: keyOf(last.changedAt, last.digest) };
}
