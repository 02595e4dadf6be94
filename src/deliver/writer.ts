import type { Fault, Problem } from '../fault.ts';
import type { Body } from '../prepare/bodies.ts';
import type { RowSet } from './row-set.ts';

export interface Limits {
  readonly batchRows: number;
  /** For the records' bodies in UTF-8, plus one byte each. A single larger record goes alone. */
  readonly batchBytes: number;
  /** Requests in flight per run. */
  readonly concurrency: number;
  /** Whether one batch may hold several records of a key, as it may when they add and do not overwrite. */
  readonly repeatsKeys: boolean;
  /** Rows between checkpoints, where that should not follow from `resendWindow`. */
  readonly chunkRows?: number;
  /** A batch that has failed once more than this is an outage: it is reported at once, and tried less often. */
  readonly retries?: number;
}

/** A request rate shared by everything that names the same key, on every worker. */
export interface Budget {
  readonly key: string;
  readonly requests: number;
  readonly perMs: number;
}

export interface Batch {
  readonly group: string;
  /** Their memory is freed once they are settled, so a socket must be given a copy. */
  readonly bodies: readonly Body[];
  /** Each body's row number. Mostly, but not always, in order. */
  readonly rows: readonly number[];
}

/** How the destination answered one request. */
export interface Tracking {
  /** Null if no answer came. */
  readonly statusCode: number | null;
  readonly isSuccess: boolean;
  readonly message: string;
  /** The destination's own id for the record, or empty. */
  readonly id: string;
}

export type Reply = {
  /** The destination asked for no more requests on this budget before this time, in epoch milliseconds. */
  readonly holdUntil?: number;
  /** Kept in the ledger for `headgate tracking`, under the batch's first row. */
  readonly tracking?: Tracking;
} & (
  | {
      /** Each row was judged: those in `rejected`, by index, were refused. */
      readonly kind: 'judged';
      readonly rejected: ReadonlyMap<number, Problem>;
      /** `retry` where the refused rows kept the others from being applied. Needs at least one refused row. */
      readonly others: 'delivered' | 'retry';
    }
  /** Nothing was applied, because of some row that the destination did not name. The batch is split to find it. */
  | { readonly kind: 'refused'; readonly problem: Problem }
  /** Nothing was applied, through no fault of the rows. */
  | { readonly kind: 'retry'; readonly fault: Fault }
  /** The rows may have been applied: a time-out, a reset or a 5xx after they were sent. */
  | { readonly kind: 'unknown'; readonly fault: Fault }
);

/** Declares its limits and judges replies. Batching, order, retries and pacing are not its job. */
export interface Writer {
  readonly limits: Limits;
  /** `undefined` when requests are not paced. */
  budget(group: string): Budget | undefined;
  /** Sends one request. Throws only a `fail` Fault; an abort gives `retry` or `unknown`. */
  write(batch: Batch, signal: AbortSignal): Promise<Reply>;
  /**
   * A transactional writer commits each batch's row numbers with its rows, and is then the authority on what arrived.
   * These are the rows that the run's earlier attempts committed. It never replies `unknown`, and no row is in doubt.
   */
  readonly committed?: RowSet;
  /** Called once every row is settled and the run is known not to fail, maybe more than once. Throws a Fault. */
  finish?(signal: AbortSignal): Promise<void>;
}

/** Whether a row that was rejected with this code may have been applied all the same. */
export function mayHaveArrived(code: string): boolean {
  return code === 'in_doubt' || code.endsWith('_unconfirmed');
}
