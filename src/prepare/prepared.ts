import type { Problem } from '../fault.ts';
import type { Position } from '../rows/input.ts';

/** A row as it may be stored: after masking. */
export interface RowText {
  readonly raw: string;
  /** The cells as one JSON object, for a replay. Null if the row could not be split. */
  readonly cells: string | null;
}

export interface Reject extends Problem, RowText {
  readonly row: number;
}

/** A chunk after encoding. Its records are parallel arrays, which cross between threads far faster than objects. */
export interface PreparedChunk {
  readonly firstRow: number;
  readonly end: Position;
  readonly rows: readonly number[];
  readonly keys: readonly string[];
  readonly groups: readonly string[];
  readonly bodies: readonly string[];
  /** Each body's length in UTF-8. */
  readonly sizes: readonly number[];
  readonly rejects: readonly Reject[];
}

export interface RowProblem extends Problem {
  readonly row: number;
}

/** The prepared chunks of one input, in order. */
export interface Feed {
  /** Also forgets the rows up to `settledThrough`. Calls may overlap, and are answered in order. */
  next(settledThrough: number): Promise<PreparedChunk | undefined>;
  /** Adds their text to rows that the destination refused. */
  describe(problems: readonly RowProblem[]): Promise<Reject[]>;
}
