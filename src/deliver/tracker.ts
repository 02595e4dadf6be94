import type { DataPoints } from '../changes/comparer.ts';
import type { PreparedChunk, Reject } from '../prepare/prepared.ts';
import type { Position } from '../rows/input.ts';
import { type OpenChunk, Pending } from './pending.ts';
import type { Checkpoint, Counts, Progress, Tracked } from './progress.ts';
import { append, appendRowsAfter, includes, type RowSet } from './row-set.ts';
import type { Tracking } from './writer.ts';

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
    return (this.#open[0]?.prepared.end ?? this.#position).row;
  }

  hasRoomFor(chunk: PreparedChunk, windowRows: number): boolean {
    const openBytes = this.#open.reduce((sum, { prepared }) => sum + prepared.size, 0);
    return this.#open.length === 0 || (chunk.end.row - this.#position.row <= windowRows && openBytes < MOST_OPEN_BYTES);
  }

  /** Opens the next chunk, settles its rejects, and returns the records that are still to be sent. */
  admit(prepared: PreparedChunk): Admitted {
    const { firstRow, end, rows, bodies, rejects } = prepared;
    const length = end.row - firstRow + 1;
    const chunk: OpenChunk = {
      prepared,
      bodies: Buffer.from(bodies.bytes.buffer),
      settled: new Uint8Array(length),
      unsettled: length,
    };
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
    rows.forEach((row, index) => {
      if (isDone(row)) this.#settle(chunk, row);
      else records.push(new Pending(chunk, index));
    });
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
    for (const { prepared, settled: flags } of this.#open) {
      const { firstRow } = prepared;
      for (let from = 0; from < flags.length; ) {
        const isSettled = flags[from] === 1;
        const change = flags.indexOf(isSettled ? 0 : 1, from);
        const to = change === -1 ? flags.length : change;
        if (isSettled || sending) append(isSettled ? settled : inDoubt, firstRow + from, firstRow + to - 1);
        from = to;
      }
    }
    const admittedThrough = (this.#open.at(-1)?.prepared.end ?? this.#position).row;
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
    chunk.settled[row - chunk.prepared.firstRow] = 1;
    if (--chunk.unsettled > 0) return;
    // Frees the bodies now. Left to the collector, they would make it go through the whole heap.
    chunk.prepared.bodies.bytes.buffer.transfer(0);
    while (this.#open[0]?.unsettled === 0) this.#position = (this.#open.shift() as OpenChunk).prepared.end;
  }
}
