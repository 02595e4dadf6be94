import { messageOf } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { RUN_PARTS } from '../ledger/waits.ts';
import { noticeOfRun } from '../notify/notice.ts';
import { Attempt, type Machinery } from './attempt.ts';
import { BlobReading } from './blob-reading.ts';
import { requireConcealments } from './concealment.ts';
import type { SyncContext } from './context.ts';
import type { Heartbeat } from './heartbeat.ts';
import { Lease } from './lease.ts';
import type { Ending } from './outcome.ts';
import { QueryReading } from './query-reading.ts';
import type { Reading } from './reading.ts';
import { bindingOf, requireBinding } from './registration.ts';
import { replayReading } from './replay-reading.ts';
import type { Trouble } from './trouble.ts';

interface Supervision {
  /** This attempt is to stop, and leave the run to another. */
  readonly cancelled: AbortSignal;
  /** Is given a way to look at the attempt while it runs. */
  watch(look: () => Heartbeat): void;
}

function readingFor(context: SyncContext, record: SyncRecord, lease: Lease, trouble: Trouble): Reading {
  if (lease.run.origin === 'replay') return replayReading(context.ledger, lease.run);
  const { source } = context;
  if (source.kind === 'query') return new QueryReading({ ...context, source }, lease, trouble);
  return new BlobReading({ ...context, source }, record, lease, trouble);
}

/** Stores the outcome together with all that follows from it. A run that was dismissed meanwhile stays so. */
async function conclude(
  { sync }: SyncContext,
  ledger: Ledger,
  run: Run,
  attempt: Attempt,
  ending: Ending,
): Promise<void> {
  await ledger.waits.clear(sync.name, RUN_PARTS, run.id);
  if (ending.kind === 'needless') {
    await ledger.runs.remove(run.id);
    return ending.discard(ledger);
  }
  const { status, error } = attempt.outcome(ending);
  const finishedAt = status === 'queued' || status === 'held' ? null : Date.now();
  const changes = { ...('changes' in ending && ending.changes), status, error, finishedAt, offeredAt: 0 };
  if (!(await ledger.runs.update(run.id, changes, { statuses: ['running'] }))) return;
  const ended = { ...run, ...changes, progress: attempt.progress };
  const reasons = ended.progress.rejected > 0 && finishedAt ? await ledger.rejects.countByCode(run.id) : [];
  const { isNews } = await attempt.reading.conclude(ledger, ended, attempt.committed);
  const notice = isNews && noticeOfRun(sync, ended, reasons);
  if (notice) await ledger.notices.add(sync, notice);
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
  await requireConcealments(context.ledger, context.sync);
  const lease = await Lease.acquire(context.ledger, id, cancelled);
  if (!lease) return;
  try {
    if (record.state !== 'active') lease.recall();
    const attempt = new Attempt(context, machinery, lease, (trouble) => readingFor(context, record, lease, trouble));
    watch(() => attempt.heartbeat);
    const ending = await attempt.run();
    if (ending.kind === 'halted' && !lease.isRecalled) cancelled.throwIfAborted();
    const storeFindings = attempt.reading.takeFindings?.();
    const store = async (ledger: Ledger): Promise<void> => {
      await storeFindings?.(ledger);
      await lease.release(ledger);
      await conclude(context, ledger, lease.run, attempt, ending);
    };
    await lease.write(store, { changesHistory: true });
  } catch (error) {
    lease.end();
    // If this fails too, the lease runs out by itself.
    await lease.write((ledger) => lease.release(ledger)).catch(() => {});
    if (lease.lost.aborted) context.log.warn({ run: id }, messageOf(lease.lost.reason));
    throw error;
  } finally {
    lease.end();
  }
}
