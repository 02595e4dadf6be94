import type { Problem } from '../fault.ts';
import type { Position } from '../rows/input.ts';
import { type Bodies, bodyAt, textOfBody } from './bodies.ts';
import type { Encoded } from './encoder.ts';

/** A row as it may be stored: after masking. */
export interface RowText {
  readonly raw: string;
  /** The cells as one JSON object, for a replay. Null if the row could not be split. */
  readonly cells: string | null;
}

export interface Reject extends Problem, RowText {
  readonly row: number;
}

export interface EncodedChunk {
  readonly end: Position;
  /** Each record's row number. */
  readonly rows: readonly number[];
  readonly records: readonly Encoded[];
  readonly rejects: readonly Reject[];
}

/** One or more of them, without an object or a string for each record, since those are slow to cross between threads. */
export interface PreparedChunk extends Omit<EncodedChunk, 'records'> {
  readonly firstRow: number;
  /** About what it takes to hold until it is settled: its bodies and rejects, or its part of the input if that is more. */
  readonly size: number;
  readonly keys: Keys;
  readonly bodies: Bodies;
  /** Each record's group, as its place in `groupNames`. */
  readonly groups: Int32Array;
  readonly groupNames: readonly string[];
}

/** Order keys one after another. */
export interface Keys {
  readonly text: string;
  /** One more than there are keys. */
  readonly starts: Int32Array;
}

export function keyAt({ text, starts }: Keys, index: number): string {
  return text.slice(starts[index], starts[index + 1]);
}

export function groupAt({ groups, groupNames }: PreparedChunk, index: number): string {
  return groupNames[groups[index] as number] as string;
}

export function recordsOf(chunk: PreparedChunk): Encoded[] {
  const bytes = Buffer.from(chunk.bodies.bytes.buffer);
  return chunk.rows.map((_, index) => ({
    key: keyAt(chunk.keys, index),
    group: groupAt(chunk, index),
    body: textOfBody(bodyAt(chunk.bodies, bytes, index)),
  }));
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
