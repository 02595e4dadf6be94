import type { Sync } from '../config/sync.ts';
import { settledRows } from '../deliver/progress.ts';
import { without } from '../deliver/row-set.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Query, REGULAR } from '../ledger/queries.ts';
import type { Run } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { QuerySource, TimeRange } from '../sources/query-source.ts';
import type { SyncContext } from './context.ts';

export function nanosOf(epochMs: number): bigint {
  return BigInt(epochMs) * 1_000_000n;
}

export function timeRangeOf(since: Date | undefined, until: Date | undefined): TimeRange {
  const [from, before] = [since, until].map((time) => time && String(nanosOf(Number(time))));
  return { from, before };
}

/**
 * The watermark: where the run after this one starts. It trails the newest row by `lookback`, so that a row that commits
 * late is still found, and it never moves back. What it has not passed is told from new rows by the segments.
 */
export function watermarkAfter({ range, result }: Query, lookbackMs: number): string | undefined {
  if (!result?.newest) return range.from;
  const trailing = BigInt(result.newest) - nanosOf(lookbackMs);
  return range.from !== undefined && BigInt(range.from) > trailing ? range.from : String(trailing);
}

export async function queueQuery(
  ledger: Ledger,
  sync: string,
  label: string,
  chain: string,
  range: TimeRange,
): Promise<string> {
  const [runId] = (await ledger.runs.queue(sync, 'query', [{ name: label, etag: '', modifiedAt: Date.now() }])) as [
    string,
  ];
  await ledger.queries.put(sync, { runId, chain, range });
  return runId;
}

/** Replaces a run that did not complete with a new query, which sends its rejected and unsent rows and none of the others. */
export async function queryAgain(ledger: Ledger, run: Run): Promise<string> {
  const query = await ledger.queries.get(run.id);
  const done = without(query.done ?? settledRows(run.progress), await ledger.rejects.withdraw(run.id));
  await ledger.queries.put(run.sync, { ...query, done });
  await ledger.runs.update(run.id, { status: 'superseded' });
  return queueQuery(ledger, run.sync, run.file, query.chain, query.range);
}

/** Where the sync's own runs began. */
export function firstFrom(sync: Sync, record: SyncRecord | undefined): string | undefined {
  const since = sync.since ?? record?.takesFrom ?? 0;
  return since === 0 ? undefined : String(nanosOf(since));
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
      await queryAgain(tx, (await tx.runs.get(last.runId)) as Run);
      return true;
    }
    // A dismissed run gives up all its rows, so the next one starts just past the newest.
    const givenUp = last?.status === 'dismissed' && last.result?.newest && String(BigInt(last.result.newest) + 1n);
    const from = last ? givenUp || (last.nextFrom ?? last.range.from) : firstFrom(sync, record);
    await queueQuery(tx, sync.name, source.label, REGULAR, { from });
    return true;
  });
}
