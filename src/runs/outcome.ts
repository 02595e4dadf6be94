import type { Threshold } from '../config/schema.ts';
import { type Counts, rowsRead } from '../deliver/progress.ts';
import type { Problem } from '../fault.ts';
import type { RunChanges } from '../ledger/runs.ts';
import type { RunStatus } from '../ledger/tables.ts';
import type { LedgerWork } from './reading.ts';

/** How an attempt ended. */
export type Ending =
  | { readonly kind: 'finished' }
  /** It was told to stop before the end. */
  | { readonly kind: 'halted' }
  /** There turned out to be nothing to load. The run is removed, and `discard` records why. */
  | { readonly kind: 'needless'; readonly discard: LedgerWork }
  | { readonly kind: 'held' | 'failed' | 'superseded'; readonly problem: Problem; readonly changes?: RunChanges };

export interface Outcome {
  readonly status: RunStatus;
  readonly error: Problem | null;
}

export function exceeds(counts: Counts, threshold: Threshold): boolean {
  return 'rows' in threshold
    ? counts.rejected > threshold.rows
    : counts.rejected * 100 > threshold.percent * rowsRead(counts);
}

function failed(code: string, message: string): Outcome {
  return { status: 'failed', error: { code, message } };
}

/** A run's status. Its queue message is deleted once that is `success`, `partial` or `dismissed`. */
export function outcomeOf(ending: Ending, counts: Counts, maxRejected: Threshold | undefined): Outcome {
  if ('problem' in ending) return { status: ending.kind, error: ending.problem };
  // A share of the rows is known only at the end.
  if (maxRejected && (ending.kind === 'finished' || 'rows' in maxRejected) && exceeds(counts, maxRejected)) {
    const limit = 'rows' in maxRejected ? maxRejected.rows : `${maxRejected.percent}%`;
    return failed(
      'too_many_rejected',
      `${counts.rejected} rows were rejected, and maxRejected is ${limit}. Mend the cause or raise the limit, then retry.`,
    );
  }
  if (ending.kind === 'halted') return { status: 'queued', error: null };
  if (counts.rejected === 0) return { status: 'success', error: null };
  if (counts.rejected < rowsRead(counts)) return { status: 'partial', error: null };
  return failed('all_rejected', 'Every row was rejected. `headgate rejects` says why; mend the cause, then retry.');
}
