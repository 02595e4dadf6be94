import type { DataPoints } from '../changes/comparer.ts';
import type { Reject } from '../prepare/prepared.ts';
import { type Position, START } from '../rows/input.ts';
import { type RowSet, union, without } from './row-set.ts';
import type { Tracking } from './writer.ts';

export interface Counts {
  readonly delivered: number;
  readonly unchanged: number;
  readonly rejected: number;
  /** At most this many rows reached the destination a second time. */
  readonly resent: number;
}

/** All that another worker needs to go on with a run. The counts cover exactly the settled rows. */
export interface Progress extends Counts {
  /** Every row before it is settled: delivered, unchanged or rejected. */
  readonly position: Position;
  /** The settled rows past the position. */
  readonly settled: RowSet;
  /** Rows that may have been sent. They are stored here before they are. */
  readonly inDoubt: RowSet;
  /** Where the rows were compared with what the destination has. */
  readonly dataPoints?: DataPoints;
}

export interface Tracked extends Tracking {
  readonly row: number;
  readonly at: number;
}

/** Progress, with what has come about since the last checkpoint. All of it is stored durably, or none. */
export interface Checkpoint {
  readonly progress: Progress;
  readonly rejects: readonly Reject[];
  readonly tracked: readonly Tracked[];
}

export const NO_PROGRESS: Progress = {
  position: START,
  settled: [],
  inDoubt: [],
  delivered: 0,
  unchanged: 0,
  rejected: 0,
  resent: 0,
};

export function rowsRead({ delivered, unchanged, rejected }: Counts): number {
  return delivered + unchanged + rejected;
}

export function settledRows({ position, settled }: Progress): RowSet {
  return union([[1, position.row]], settled);
}

/** Progress from which the input is read again, and only the rejected and the unread rows are sent. */
export function reopen(progress: Progress, rejectedRows: readonly number[]): Progress {
  const rejected = progress.rejected - rejectedRows.length;
  return { ...progress, position: START, settled: without(settledRows(progress), rejectedRows), rejected };
}
