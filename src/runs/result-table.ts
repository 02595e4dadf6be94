import { Fault, type Problem } from '../fault.ts';
import type { Segment } from '../ledger/queries.ts';
import type { ColumnType } from '../rows/column-type.ts';
import type { Position } from '../rows/input.ts';
import { packRows } from '../rows/packed-rows.ts';
import type { Slice, Table } from '../rows/table.ts';
import type { QueryResult, ResultPage, ResultRow } from '../sources/query-source.ts';
import { LateRows, type SubjectReader } from './late-rows.ts';

/** A page and a place in it, and the row before that place: its digest, and how many identical rows came before it. */
type Bookmark = [page: number, offset: number, digest: string, repeat: number];

export type KeyRange = Pick<Segment, 'firstKey' | 'lastKey'>;

interface ResultAccess {
  /** `undefined` once the result has expired. */
  page(index: number): Promise<ResultPage | undefined>;
  /** Those of the span's members that earlier runs have dealt with. */
  seen?(span: KeyRange, members: readonly string[]): Promise<ReadonlySet<string>>;
  /** Stores a segment of rows that are about to be sent, durably. */
  record?(segment: Omit<Segment, 'runId'>): Promise<void>;
  /** Stores a segment of rows that were skipped. */
  carry?(segment: Omit<Segment, 'runId'>): Promise<void>;
  /** With it, a row that was dealt with is sent again after an older one of the same subject. */
  readonly subjectOf?: SubjectReader;
}

/** A row, and what tells it from every other row of its result. */
interface KeyedRow {
  readonly row: ResultRow;
  readonly id: string;
}

/** Consecutive rows of one page, and the ids of those that earlier runs have dealt with. */
interface Stretch {
  readonly members: readonly KeyedRow[];
  readonly seen: ReadonlySet<string>;
  readonly end: Bookmark;
}

const MOST_PAGE_ROWS = 2 ** 32;
const FIRST: Bookmark = [0, 0, '', 0];

function ordinalOf([page, offset]: Bookmark): number {
  return page * MOST_PAGE_ROWS + offset;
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
  readonly #late: LateRows | undefined;
  /** How far `#late` knows the result. */
  #searched = FIRST;

  constructor(result: QueryResult, access: ResultAccess) {
    this.header = result.header;
    this.types = result.types;
    this.#pageCount = result.pages;
    this.#access = access;
    this.#late = access.subjectOf && new LateRows(access.subjectOf);
  }

  async rowsAfter(position: Position, count: number): Promise<Slice | undefined> {
    let bookmark: Bookmark = position.token ? JSON.parse(position.token) : FIRST;
    while (bookmark[0] < this.#pageCount) {
      const stretch = await this.#stretchAt(bookmark, count);
      const fresh = await this.#withoutSeen(bookmark, stretch, count);
      bookmark = stretch.end;
      if (fresh.length === 0) continue;
      await this.#access.record?.(segmentOf(fresh, position.row + 1));
      const token = JSON.stringify(bookmark);
      return { rows: packRows(fresh.map(({ row }) => row.cells)), end: { row: position.row + fresh.length, token } };
    }
    return undefined;
  }

  async #stretchAt([page, offset, digest, repeat]: Bookmark, count: number): Promise<Stretch> {
    const all = await this.#page(page);
    const members = all.slice(offset, offset + count).map((row): KeyedRow => {
      // Identical rows are neighbours, and each of them counts.
      const own = row.digest.toString(36);
      [digest, repeat] = [own, own === digest ? repeat + 1 : 0];
      return { row, id: repeat === 0 ? own : `${own}.${repeat}` };
    });
    const end: Bookmark =
      offset + count < all.length ? [page, offset + count, digest, repeat] : [page + 1, 0, digest, repeat];
    if (members.length === 0 || !this.#access.seen) return { members, seen: new Set(), end };
    const { members: ids, ...span } = segmentOf(members, 0);
    return { members, seen: await this.#access.seen(span, ids), end };
  }

  async #withoutSeen(start: Bookmark, stretch: Stretch, count: number): Promise<readonly KeyedRow[]> {
    const { members, seen } = stretch;
    if (seen.size === 0) return members;
    await this.#findLateRows(start, stretch, count);
    const { fresh = [], skipped } = Object.groupBy(members, ({ id, row }) =>
      seen.has(id) && !this.#late?.wouldUndo(row) ? 'skipped' : 'fresh',
    );
    if (skipped) await this.#access.carry?.(segmentOf(skipped, -1 - ordinalOf(start)));
    return fresh;
  }

  /** A new row is late only if one that was dealt with follows it. So they are sought only then, going back if need be. */
  async #findLateRows(start: Bookmark, stretch: Stretch, count: number): Promise<void> {
    while (this.#late && ordinalOf(this.#searched) < ordinalOf(stretch.end)) {
      const isBehind = ordinalOf(this.#searched) < ordinalOf(start);
      const { members, seen, end } = isBehind ? await this.#stretchAt(this.#searched, count) : stretch;
      for (const { id, row } of members) if (!seen.has(id)) this.#late.add(row);
      this.#searched = end;
    }
  }

  /** Keeps this page and fetches the next. */
  async #page(index: number): Promise<ResultPage> {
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

function segmentOf(members: readonly KeyedRow[], firstRow: number): Omit<Segment, 'runId'> {
  const [{ row: first }, { row: last }] = [members[0], members.at(-1)] as [KeyedRow, KeyedRow];
  return {
    firstRow,
    firstKey: keyOf(first.changedAt, first.digest),
    lastKey: keyOf(last.changedAt, last.digest),
    members: members.map(({ id }) => id),
  };
}
