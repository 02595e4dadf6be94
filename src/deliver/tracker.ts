import type { DataPoints } from '../changes/comparer.ts';
import type { PreparedChunk, Reject } from '../prepare/prepared.ts';
import type { Position } from '../rows/input.ts';
import type { Checkpoint, Counts, Progress, Tracked } from './progress.ts';
import { append, appendRowsAfter, includes, type RowSet } from './row-set.ts';
import type { Tracking } from './writer.ts';

/** A chunk that the position has not passed yet. */
interface OpenChunk {
  readonly firstRow: number;
  readonly end: Position;
  readonly bytes: number;
  readonly settled: Uint8Array;
  unsettled: number;
}

/** A record on its way to the destination. */
export interface Pending {
  readonly row: number;
  readonly key: string;
  readonly group: string;
  /** A sieve may shorten it. */
  body: string;
  size: number;
  points: DataPoints | undefined;
  readonly chunk: OpenChunk;
  /** The next record of the same key, which waits for this one. */
  follower: Pending | undefined;
}

interface Admitted {
  readonly records: Pending[];
  /** Those of the records that an earlier attempt may have sent. */
  readonly inDoubt: Pending[];
}

const MOST_OPEN_BYTES = 24 * 1024 * 1024;

/** Knows which rows are settled, in whatever order they settle, and says so as a Progress. */
export class Tracker {
  readonly counts: { -readonly [Name in keyof Counts]: number };
  readonly #inherited: Progress;
  readonly #committed: RowSet;
  readonly #open: OpenChunk[] = [];
  #position: Position;
  #dataPoints: DataPoints | undefined;
  readonly #unsavedRejects: Reject[] = [];
  readonly #unsavedTracking: Tracked[] = [];

  constructor(progress: Progress, committed: RowSet | undefined) {
    const { delivered, unchanged, rejected, resent } = progress;
    this.counts = { delivered, unchanged, rejected, resent };
    this.#inherited = committed ? { ...progress, inDoubt: [] } : progress;
    this.#committed = committed ?? [];
    this.#position = progress.position;
    this.#dataPoints = progress.dataPoints;
  }

  get settledThrough(): number {
    return this.#position.row;
  }

  /** The last row of the chunk that keeps the position from moving. */
  get oldestOpenRow(): number {
    return (this.#open[0]?.end ?? this.#position).row;
  }

  hasRoomFor(chunk: PreparedChunk, windowRows: number): boolean {
    const openBytes = this.#open.reduce((sum, { bytes }) => sum + bytes, 0);
    return this.#open.length === 0 || (chunk.end.row - this.#position.row <= windowRows && openBytes < MOST_OPEN_BYTES);
  }

  /** Opens the next chunk, settles its rejects, and returns the records that are still to be sent. */
  admit({ firstRow, end, rows, keys, groups, bodies, sizes, rejects }: PreparedChunk): Admitted {
    const length = end.row - firstRow + 1;
    const bytes = [...sizes, ...rejects.map(({ raw }) => raw.length)].reduce((sum, size) => sum + size, 0);
    const chunk: OpenChunk = { firstRow, end, bytes, settled: new Uint8Array(length), unsettled: length };
    this.#open.push(chunk);
    const { settled, inDoubt } = this.#inherited;
    // A row that is committed but not yet counted was delivered just before a crash.
    const isDone = (row: number): boolean => {
      if (includes(settled, row)) return true;
      if (!includes(this.#committed, row)) return false;
      this.counts.delivered += 1;
      return true;
    };
    for (const reject of rejects) {
      if (!isDone(reject.row)) this.#count(reject);
      this.#settle(chunk, reject.row);
    }
    const records: Pending[] = [];
    for (const [index, row] of rows.entries()) {
      const [key, group, body] = [keys[index] as string, groups[index] as string, bodies[index] as string];
      if (isDone(row)) this.#settle(chunk, row);
      else
        records.push({
          row,
          key,
          group,
          body,
          size: sizes[index] as number,
          points: undefined,
          chunk,
          follower: undefined,
        });
    }
    return { records, inDoubt: records.filter(({ row }) => includes(inDoubt, row)) };
  }

  track(row: number, tracking: Tracking): void {
    this.#unsavedTracking.push({ ...tracking, row, at: Date.now() });
  }

  deliver(records: readonly Pending[], as: 'delivered' | 'unchanged' = 'delivered'): void {
    for (const { chunk, row, points } of records) {
      this.#settle(chunk, row);
      if (!points) continue;
      const { sent = 0, saved = 0 } = this.#dataPoints ?? {};
      this.#dataPoints = { sent: sent + points.sent, saved: saved + points.saved };
    }
    this.counts[as] += records.length;
  }

  reject(records: readonly Pending[], rejects: readonly Reject[]): void {
    for (const { chunk, row } of records) this.#settle(chunk, row);
    for (const reject of rejects) this.#count(reject);
  }

  /**
   * While `sending`, any open row may go out before the next checkpoint, so each is in doubt.
   */
  checkpoint(sending: boolean): Checkpoint {
    const settled: [number, number][] = [];
    const inDoubt: [number, number][] = [];
    for (const { firstRow, settled: flags } of this.#open) {
      for (let from = 0; from < flags.length; ) {
        const isSettled = flags[from] === 1;
        const change = flags.indexOf(isSettled ? 0 : 1, from);
        const to = change === -1 ? flags.length : change;
        if (isSettled || sending) append(isSettled ? settled : inDoubt, firstRow + from, firstRow + to - 1);
        from = to;
      }
    }
    const admittedThrough = (this.#open.at(-1)?.end ?? this.#position).row;
    appendRowsAfter(settled, this.#inherited.settled, admittedThrough);
    appendRowsAfter(inDoubt, this.#inherited.inDoubt, admittedThrough);
    const [rejects, tracked] = [this.#unsavedRejects.splice(0), this.#unsavedTracking.splice(0)];
    const progress = { ...this.counts, dataPoints: this.#dataPoints, position: this.#position, settled, inDoubt };
    return { progress, rejects, tracked };
  }

  #count(reject: Reject): void {
    this.counts.rejected += 1;
    this.#unsavedRejects.push(reject);
  }

  #settle(chunk: OpenChunk, row: number): void {
    chunk.settled[row - chunk.firstRow] = 1;
    if (--chunk.unsettled > 0) return;
    while (this.#open[0]?.unsettled === 0) this.#position = (this.#open.shift() as OpenChunk).end;
  }
}
