import type { Sync } from '../config/sync.ts';
import { settledRows } from '../deliver/progress.ts';
import { sizeOf, union, without } from '../deliver/row-set.ts';
import { mayHaveArrived } from '../deliver/writer.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Query, REGULAR } from '../ledger/queries.ts';
import type { Run } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { noticeOfRun } from '../notify/notice.ts';
import type { QuerySource, TimeRange } from '../sources/query-source.ts';
import type { SyncContext } from './context.ts';
import { firstFrom, fromSince, nanosOf } from './watermark.ts';

export async function queueQuery(
  ledger: Ledger,
  sync: string,
  label: string,
  chain: string,
  range: TimeRange,
): Promise<string> {
  // Rows of a period that has ended must not pass for newer than those that came after it.
  const modifiedAt = Math.min(Date.now(), range.before ? Number(BigInt(range.before) / nanosOf(1)) : Infinity);
  const [runId] = (await ledger.runs.queue(sync, 'query', [{ name: label, etag: '', modifiedAt }])) as [string];
  await ledger.queries.put(sync, { runId, chain, range });
  return runId;
}

/**
 * Replaces a run that did not complete with a new query, which sends its rejected and unsent rows and none of the others.
 * Rejects with the `kept` codes stay open, and are not sent.
 */
export async function queryAgain(ledger: Ledger, sync: Sync, run: Run, kept: readonly string[] = []): Promise<string> {
  const query = await ledger.queries.get(run.id);
  const done = without(query.done ?? settledRows(run.progress), await ledger.rejects.withdraw(run.id, kept));
  await ledger.queries.put(run.sync, { ...query, done });
  await ledger.runs.update(run.id, { status: 'superseded' });
  const range = query.chain === REGULAR ? fromSince(sync, query.range.from) : query.range;
  return queueQuery(ledger, run.sync, run.file, query.chain, range);
}

/** No one has agreed to send again what may have arrived. Returns the new run if it is held for that reason. */
export async function queryAgainUnasked(ledger: Ledger, sync: Sync, run: Run): Promise<Run | undefined> {
  const codes = (await ledger.rejects.countByCode(run.id)).map(({ code }) => code);
  const next = await queryAgain(ledger, sync, run, codes.filter(mayHaveArrived));
  // These can no longer be shown, so they cannot be set aside.
  const inDoubt = sizeOf(run.progress.inDoubt);
  await ledger.runs.update(run.id, { progress: { ...run.progress, resent: run.progress.resent + inDoubt } });
  if (inDoubt === 0 || sync.onDoubt === 'resend') return undefined;
  const message = `Up to ${inDoubt} rows of run ${run.id} may have arrived before it ended, and this run would send them again. Run \`headgate approve ${run.sync} ${next}\` to go ahead, or \`headgate dismiss ${run.sync} ${next}\` to give them up.`;
  await ledger.runs.update(next, { status: 'held', error: { code: 'would_repeat', message } });
  return ledger.runs.get(next);
}

/** No later run sends the rows of a dismissed one, or the rows in doubt that it was held for. */
export async function giveUpQuery(ledger: Ledger, { id, sync, status, error }: Run): Promise<void> {
  const query = await ledger.queries.get(id);
  await ledger.queries.put(sync, { ...query, done: undefined });
  if (status !== 'held' || error?.code !== 'would_repeat') return;
  const [, { runId }] = (await ledger.queries.latest(sync, query.chain, 2)) as Query[] as [Query, Query];
  const [replaced, { progress }] = [await ledger.queries.get(runId), (await ledger.runs.get(runId)) as Run];
  await ledger.queries.put(sync, { ...replaced, done: union(replaced.done ?? [], progress.inDoubt) });
  await ledger.runs.update(runId, { progress: { ...progress, resent: progress.resent - sizeOf(progress.inDoubt) } });
}

/** Queues the sync's next query, unless the last one has not ended: then the request stays due. Says whether it did. */
export function queueNextQuery(
  { sync, source, ledger }: SyncContext<QuerySource>,
  record: SyncRecord,
): Promise<boolean> {
  return ledger.transaction(async (tx) => {
    await tx.syncs.lock(sync.name);
    const [last] = await tx.queries.latest(sync.name, REGULAR, 1);
    if (last && ['queued', 'running', 'held'].includes(last.status)) return false;
    await tx.syncs.advance(sync.name);
    await tx.syncs.update(sync.name, { listDueAt: Number.MAX_SAFE_INTEGER, listStartedAt: Date.now() });
    if (last?.status === 'failed') {
      const held = await queryAgainUnasked(tx, sync, (await tx.runs.get(last.runId)) as Run);
      const notice = held && noticeOfRun(sync, held, []);
      if (notice) await tx.notices.add(sync, notice);
      return true;
    }
    // A dismissed run gives up all its rows, so the next one starts just past the newest. A date is read again whole.
    const givenUp = last?.status === 'dismissed' && last.result?.newest && String(BigInt(last.result.newest) + 1n);
    const from = last ? givenUp || (last.nextFrom ?? last.range.from) : firstFrom(sync, record);
    await queueQuery(tx, sync.name, source.label, REGULAR, fromSince(sync, from));
    return true;
  });
}
