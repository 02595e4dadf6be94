import type { Sync } from '../config/sync.ts';
import { UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { newId } from '../ledger/store.ts';
import { firstFrom, nanosOf, queueQuery } from '../runs/query-runs.ts';
import type { QuerySource, TimeRange } from '../sources/query-source.ts';
import type { Backfill, BackfillOptions } from './backfill.ts';
import { requireConsent, risksOf } from './consent.ts';

const MOST_BACKFILLS = 1000;

function isBefore(from: string | undefined, before: string | undefined): boolean {
  return from === undefined || before === undefined || BigInt(from) < BigInt(before);
}

/** Without `reload` the range ends where the sync's own runs began. `undefined` if nothing is left of it. */
async function rangeOf(
  ledger: Ledger,
  sync: Sync,
  { since, until, reload }: BackfillOptions,
): Promise<TimeRange | undefined> {
  const [from, asked] = [since, until].map((time) => time && String(nanosOf(Number(time))));
  if (reload) return { from, before: asked };
  const began = firstFrom(sync, await ledger.syncs.get(sync.name));
  const before = asked !== undefined && isBefore(asked, began) ? asked : began;
  if (began === undefined || !isBefore(from, before)) return undefined;
  const earlier = (await ledger.queries.latest(sync.name, undefined, MOST_BACKFILLS)).find(
    ({ status, range }) => status !== 'dismissed' && isBefore(range.from, before) && isBefore(from, range.before),
  );
  if (!earlier) return { from, before };
  throw new UsageError(
    `Run ${earlier.runId} has backfilled part of this time already. Narrow --since and --until, or add --reload.`,
  );
}

export async function backfillQuery(
  ledger: Ledger,
  sync: Sync,
  source: QuerySource,
  options: BackfillOptions,
): Promise<Backfill> {
  const range = await rangeOf(ledger, sync, options);
  if (!range) return { files: [], rows: 0, runs: [] };
  const result = await source.query(range, new AbortController().signal);
  if (options.dryRun || result.rows === 0) return { files: [], rows: result.rows, runs: [] };
  // A query gives each row as it is now, so it cannot undo a newer one.
  await requireConsent(await risksOf(ledger, sync, { modifiedAt: Date.now(), wereDelivered: options.reload }), options);
  const run = await ledger.changeHistory(sync.name, (tx) => queueQuery(tx, sync.name, source.label, newId(), range));
  return { files: [], rows: result.rows, runs: [run] };
}
