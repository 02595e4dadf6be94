import type { Problem } from '../fault.ts';
import type { Value } from '../rows/value.ts';

/** A row, ready for its destination. */
export interface Encoded {
  /** Records with one key are sent in input order, and never in two requests at once. Empty: no order applies. */
  readonly key: string;
  /** Only records of one group share a batch. */
  readonly group: string;
  /** What the writer puts into its request for this row. */
  readonly body: string;
}

/** A problem's message may quote the row: it is stored with the reject and goes nowhere else. */
export type RowEncoder = (cells: readonly Value[]) => Encoded | Problem;

/** What an encoder looks for in the whole input, before anything is sent. */
export interface Scan {
  /** Whether the record removes something for good, and so counts against `maxDeletes`. */
  deletes(record: Encoded): boolean;
  /** Throws a `fail` Fault if the text of a row that could not be split makes the whole input unsafe. */
  checkBroken(raw: string): void;
}

/** Pure, and built from a serialisable plan, so that it runs in any thread and needs no service. */
export interface Encoder {
  /** Throws a `fail` Fault if no row under this header could load. */
  checkHeader(columns: readonly string[]): void;
  wants(column: string): boolean;
  /** Called once per shape of row. Throws a `fail` Fault if the shape makes the whole input unsafe. */
  bind(columns: readonly string[]): RowEncoder;
  /** Asks for a scan of an input with this header, or declines it. */
  scan?(header: readonly string[] | undefined): Scan | undefined;
  /** The JSON that `preview` shows: the record as the destination would get it. */
  show(record: Encoded): string;
}

export function isProblem(result: object): result is Problem {
  return 'code' in result;
}
