import type { Sync } from '../config/sync.ts';
import { reopen } from '../deliver/progress.ts';
import { UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import { RUN_PARTS } from '../ledger/waits.ts';
import { giveUpQuery, queryAgain } from '../runs/query-runs.ts';
import { type Consent, oldestOf, requireConsent, risksOf } from './consent.ts';
import type { Session } from './session.ts';

export interface RetryOptions extends Consent {
  /** Only this run. Without it, every failed one. */
  readonly run?: string;
}

function wrongRun(sync: string, id: string, run: Run | undefined, needed: string): UsageError {
  if (run?.sync !== sync) return new UsageError(`${sync} has no run ${id}. \`headgate runs ${sync}\` lists them.`);
  return new UsageError(`Run ${id} is ${run.status}, and only a run that is ${needed}.`);
}

export async function approve(session: Session, name: string, id: string): Promise<void> {
  const { ledger } = await session.begun(name);
  await ledger.changeHistory(name, async (tx) => {
    const run = await tx.runs.get(id);
    const isApproved = run?.sync === name && (await tx.runs.requeue(id, ['held'], { approved: true }));
    if (!isApproved) throw wrongRun(name, id, run, 'held can be approved');
  });
}

/** A run in flight notices within a second, and keeps the counts of what it had sent. */
export async function dismiss(session: Session, name: string, id: string): Promise<void> {
  const { ledger } = await session.begun(name);
  await ledger.changeHistory(name, async (tx) => {
    if (await tx.messages.dismiss(name, id)) return;
    const run = await tx.runs.get(id);
    const only = { statuses: ['queued', 'held', 'running', 'failed', 'dismissed'] } as const;
    const isDismissed =
      run?.sync === name && (await tx.runs.update(id, { status: 'dismissed', finishedAt: Date.now() }, only));
    if (!isDismissed) throw wrongRun(name, id, run, 'queued, held, running or failed can be dismissed');
    await tx.replays.remove(id);
    await tx.waits.clear(name, RUN_PARTS, id);
    if (run.origin === 'query') await giveUpQuery(tx, run);
  });
}

/** Returns the run that will do the work: a query's result does not keep, so it gets a new one. */
async function queueAgain(ledger: Ledger, sync: Sync, id: string): Promise<string | undefined> {
  const run = await ledger.runs.get(id);
  if (run?.status !== 'failed') return undefined;
  if (run.origin === 'query') return queryAgain(ledger, sync, run);
  await ledger.runs.requeue(id, ['failed'], { progress: reopen(run.progress, await ledger.rejects.withdraw(id)) });
  // A mended config is what a retry is for.
  await ledger.runs.update(id, { mappings: null });
  return id;
}

/** Queues failed runs again. Each reads its file anew, and sends only the rows that were not delivered. */
export async function retry(session: Session, name: string, options: RetryOptions = {}): Promise<string[]> {
  const { sync, ledger } = await session.begun(name);
  const failed = await ledger.runs.find(name, {
    statuses: ['failed'],
    ids: options.run === undefined ? undefined : [options.run],
  });
  if (failed.length === 0) {
    if (options.run === undefined) return [];
    throw wrongRun(name, options.run, await ledger.runs.get(options.run), 'failed can be retried');
  }
  const codes = new Set<string>();
  for (const { id } of failed) for (const { code } of await ledger.rejects.countByCode(id)) codes.add(code);
  if (sync.onDoubt === 'resend' && failed.some(({ progress }) => progress.inDoubt.length > 0)) codes.add('in_doubt');
  const areOvertaken = failed.some(({ progress }) => progress.delivered > 0 && progress.rejected > 0);
  await requireConsent(await risksOf(ledger, sync, { ...oldestOf(failed), areOvertaken, codes }), options);
  const queued: (string | undefined)[] = [];
  for (const { id } of failed) queued.push(await ledger.changeHistory(name, (tx) => queueAgain(tx, sync, id)));
  return queued.filter((id) => id !== undefined);
}
