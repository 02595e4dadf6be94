import type { Finding } from '../finding.ts';
import type { ColumnType } from '../rows/column-type.ts';
import type { Value } from '../rows/value.ts';

/** Times are epoch nanoseconds as decimal text, by the source's clock. */
export interface TimeRange {
  /** Rows changed at or after this. Without it: from the beginning. */
  readonly from?: string;
  /** Rows changed before this. Never later than the query's start, whatever is asked: rows from the future wait. */
  readonly before?: string;
  /** Leaves out the rows that have no change time, which are otherwise in every range. */
  readonly timedOnly?: boolean;
}

export function floorTo(time: bigint, step: bigint): bigint {
  return time - (((time % step) + step) % step);
}

/** A finished query. Plain data: it is stored, so that any worker can go on reading it. */
export interface QueryResult {
  readonly handle: string;
  readonly header: readonly string[];
  readonly types: readonly ColumnType[];
  readonly pages: number;
  readonly rows: number;
  /** The latest change time of any of its rows. Null if it has none, or the table has no such column. */
  readonly newest: string | null;
  /** The nanoseconds in a day, if the change times are dates. Both ends of a range are then rounded down. */
  readonly step?: string;
}

export interface ResultRow {
  readonly cells: readonly Value[];
  /** Null if the row or the table has no change time. */
  readonly changedAt: bigint | null;
  /** The same for the same cells, in every query. */
  readonly digest: bigint;
}

/** Rows are decoded only when they are asked for, so that few exist at a time. */
export interface ResultPage {
  readonly length: number;
  /** Throws a `fail` Fault for a value that cannot be read. */
  slice(start: number, end: number): ResultRow[];
}

/** One sync's table, view or query. Every method but `check` throws a Fault; those of `wait` are tried again. */
export interface QuerySource {
  readonly kind: 'query';
  /** What `runs` shows in place of a file's name. */
  readonly label: string;
  /** The source's clock, in epoch milliseconds. */
  now(signal: AbortSignal): Promise<number>;
  /**
   * The rows in the range, ordered by `changedAt` (null first) and then by `digest`.
   * A table with no change time gives all its rows, whatever the range. `limit` is for previews.
   */
  query(range: TimeRange, signal: AbortSignal, limit?: number): Promise<QueryResult>;
  /** `undefined` once the result has expired. A page may be empty. */
  page(result: QueryResult, index: number, signal: AbortSignal): Promise<ResultPage | undefined>;
  /** Whether the rows have a change time. */
  isIncremental(signal: AbortSignal): Promise<boolean>;
  /** Tests the sign-in, the role, the warehouse and the table. Changes nothing. */
  check(signal: AbortSignal): Promise<Finding[]>;
}
