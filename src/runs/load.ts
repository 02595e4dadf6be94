import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import { noticeOfRun } from '../notify/notice.ts';
import { Attempt, type Machinery, type Stages } from './attempt.ts';
import type { SyncContext } from './context.ts';
import type { Needless } from './inspection.ts';
import { Lease } from './lease.ts';
import { type Ending, outcomeOf } from './outcome.ts';
import { bindingOf, requireBinding } from './registration.ts';
import { handOver } from './versions.ts';

export interface Supervision {
  /** This attempt is to stop, and leave the run to another. */
  readonly cancelled: AbortSignal;
  /** Is given a way to look at the attempt while it runs. */
  watch(look: () => Stages & { waitingFor: string | undefined }): void;
}

async function discard(ledger: Ledger, run: Run, { file, sighting }: Needless): Promise<void> {
  await ledger.runs.remove(run.id);
  await ledger.versions.record(run.sync, [{ file, sighting, runId: null }]);
  if (sighting === 'older') await ledger.syncs.countIgnored(run.sync, 'older_than_sync', 1);
}

/** Stores the outcome together with all that follows from it. A run that was dismissed meanwhile stays so. */
async function conclude(
  { sync }: SyncContext,
  ledger: Ledger,
  run: Run,
  attempt: Attempt,
  ending: Ending,
): Promise<void> {
  const counts = { ...attempt.progress, rejected: attempt.progress.rejected - attempt.replayed };
  const decided = outcomeOf(ending, counts, sync.maxRejected);
  const status = decided.status === 'success' && attempt.replayed > 0 ? 'partial' : decided.status;
  const finishedAt = status === 'queued' || status === 'held' ? null : Date.now();
  const changes = { status, error: decided.error, finishedAt, offeredAt: 0 };
  if (!(await ledger.runs.update(run.id, changes, { statuses: ['running'] }))) return;
  if (attempt.successor && status === 'superseded') await handOver(ledger, run, attempt.successor);
  if (run.origin === 'replay' && (status === 'success' || status === 'partial')) await ledger.replays.remove(run.id);
  const reasons = counts.rejected > 0 ? await ledger.rejects.countByCode(run.id) : [];
  const notice = noticeOfRun(sync, { ...run, ...changes, progress: attempt.progress }, reasons);
  if (notice) await ledger.notices.add(sync.name, notice);
}

/** Makes one attempt at a run. If it throws, the run is still `running`, and the next attempt goes on from its checkpoint. */
export async function load(
  context: SyncContext,
  machinery: Machinery,
  id: string,
  { cancelled, watch }: Supervision,
): Promise<void> {
  const record = await context.ledger.syncs.get(context.sync.name);
  if (!record) return;
  requireBinding(record, bindingOf(context));
  const lease = await Lease.acquire(context.ledger, id, cancelled);
  if (!lease) return;
  try {
    if (record.state !== 'active') lease.recall();
    const attempt = new Attempt(context, machinery, lease);
    watch(() => ({ ...attempt.stages, waitingFor: attempt.waitingFor }));
    const ending = await attempt.run(record);
    if ('kind' in ending && ending.kind === 'halted' && !lease.isRecalled) cancelled.throwIfAborted();
    const storeFindings = attempt.takeFindings();
    await lease.write(
      async (ledger) => {
        await storeFindings(ledger);
        await lease.release(ledger);
        await ('sighting' in ending
          ? discard(ledger, lease.run, ending)
          : conclude(context, ledger, lease.run, attempt, ending));
      },
      { changesHistory: true },
    );
  } catch (error) {
    lease.end();
    // If this fails too, the lease runs out by itself.
    await lease.write((ledger) => lease.release(ledger)).catch(() => {});
    throw error;
  } finally {
    lease.end();
  }
}
