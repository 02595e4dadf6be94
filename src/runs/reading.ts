import type { RowSet } from '../deliver/row-set.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import type { Content } from '../prepare/content.ts';
import type { Ending } from './outcome.ts';

export type LedgerWork = (ledger: Ledger) => Promise<void>;

/** How one attempt comes by its rows, and what that leaves in the ledger. Blobs, replays and queries each have one. */
export interface Reading {
  /** Looks at the source. Gives the content, or an ending if there is nothing to read. Throws a Fault. */
  open(signal: AbortSignal): Promise<Content | Ending>;
  /** The ending that a failure to read stands for, if that is not `failed`. */
  endingAfterFailure?(): Ending | undefined;
  /** The work of storing what has been learnt since the last call. It is done before the rows concerned are sent. */
  takeFindings?(): LedgerWork;
  /**
   * Is done in the transaction that stores the run's status. `committed` is what a transactional writer has reported.
   * An outcome that is not news gets no email.
   */
  conclude(ledger: Ledger, run: Run, committed: RowSet | undefined): Promise<{ isNews: boolean }>;
}
