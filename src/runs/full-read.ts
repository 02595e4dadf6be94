import { createHash } from 'node:crypto';
import type { Ledger } from '../ledger/ledger.ts';
import type { Query } from '../ledger/queries.ts';
import type { Run } from '../ledger/runs.ts';

// Replays and backfills may lie between two full reads.
const RUNS_SEARCHED = 100;

/** A read of the whole table meets every bad row anew, so the last one's rejects go. Says whether they were the same. */
export async function replaceEarlierRejects(ledger: Ledger, run: Run, query: Query): Promise<boolean> {
  const digest = createHash('sha256');
  for await (const { code, raw } of ledger.rejects.list(run.sync, { run: run.id }))
    digest.update(JSON.stringify([code, raw]));
  const rejected = digest.digest('base64url');
  await ledger.queries.put(run.sync, { ...query, rejected });
  const loaded = await ledger.runs.find(run.sync, { statuses: ['success', 'partial'], limit: RUNS_SEARCHED });
  for (const { id, origin } of loaded.reverse()) {
    const earlier = origin === 'query' && id !== run.id && (await ledger.queries.get(id)).rejected;
    if (!earlier) continue;
    await ledger.rejects.withdraw(id);
    return run.progress.rejected > 0 && earlier === rejected;
  }
  return false;
}
