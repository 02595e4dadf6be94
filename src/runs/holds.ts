import type { Problem } from '../fault.ts';
import type { Run } from '../ledger/runs.ts';
import type { SyncContext } from './context.ts';
import { earlierRuns, interruptedRun } from './versions.ts';

/** Why a run that has sent nothing yet needs a person's approval first, if it does. */
export async function reasonToHold(
  { sync, ledger }: SyncContext,
  run: Run,
  deletes: number,
): Promise<Problem | undefined> {
  if (run.approved) return undefined;
  const remedy = `Nothing was sent. Run \`headgate approve ${sync.name} ${run.id}\` to send it, or \`headgate dismiss ${sync.name} ${run.id}\`.`;
  if (deletes > sync.maxDeletes) {
    return {
      code: 'too_many_deletes',
      message: `The run holds ${deletes} deletes, and maxDeletes is ${sync.maxDeletes}. ${remedy}`,
    };
  }
  if (sync.traits.repeatIsHarmless || run.origin === 'replay' || run.origin === 'query') return undefined;
  const interrupted = interruptedRun(await earlierRuns(ledger, run));
  return (
    interrupted && {
      code: 'would_repeat',
      message: `Run ${interrupted.id} sent ${interrupted.progress.delivered} rows of an earlier version of this file, and this version may repeat them. ${remedy}`,
    }
  );
}
