import type { Problem } from '../fault.ts';
import type { ColumnType } from './column-type.ts';
import { jsonObjectOf, type Value } from './value.ts';

/** A place between two rows, from which reading can go on in another process. */
export interface Position {
  /** How many data rows lie before it. */
  readonly row: number;
  /** Short, and meaningful only to the input that made it. */
  readonly token: string;
  /** About how much of the input lies before it, from 0 to 1, where the input can tell. Only for showing. */
  readonly share?: number;
}

export const START: Position = { row: 0, token: '' };

export interface Row {
  /** Data rows count from 1, without gaps: broken rows count, headers and blank lines do not. */
  readonly number: number;
  /** Rows of one shape share one array, so that work per shape can be cached by identity. */
  readonly columns: readonly string[];
  readonly cells: readonly Value[];
}

/** A row that could not be split into cells. Its problem quotes nothing from the row. */
export interface BrokenRow {
  readonly number: number;
  readonly problem: Problem;
  readonly raw: string;
}

/** Consecutive rows: `rows` and `broken` together hold every row number up to `end.row`. Never empty. */
export interface Chunk {
  readonly rows: readonly Row[];
  readonly broken: readonly BrokenRow[];
  readonly end: Position;
  readonly transcript: Transcript;
}

/** What is kept of a chunk while its rows are sent. It is asked only about rejects, maybe after later chunks were read. */
export interface Transcript {
  /** About how many characters it keeps alive. */
  readonly size: number;
  /** One of the chunk's `rows`. */
  rowAt(number: number): Row;
  /** The row as the input spells it. */
  rawOf(row: Row): string;
}

/** A row's spelling in an input that has no text of its own. */
export function jsonOfRow({ columns, cells }: Row): string {
  return jsonObjectOf(columns, cells);
}

export interface ReadOptions {
  /** A chunk ends at this many rows, and earlier when its rows are large. */
  readonly chunkRows: number;
  /** A columnar input may leave out the columns that are not wanted. */
  wants(column: string): boolean;
}

export interface Input {
  /** Every column, when the input declares them up front. JSON rows each bring their own. */
  readonly header: readonly string[] | undefined;
  /** The header's types, where the input declares them. */
  readonly types?: readonly ColumnType[];
  /** May be called more than once. Throws a `fail` Fault where the rest of the input cannot be read. */
  chunks(from: Position, options: ReadOptions): AsyncIterable<Chunk>;
}

/** One unchanging version of a file. A read may be a network request, so ask for large ranges. */
export interface Bytes {
  readonly size: number;
  /** Exactly `length` bytes; the range must lie inside the file. Its errors must reach the caller unchanged. */
  read(offset: number, length: number): Promise<Uint8Array>;
}
