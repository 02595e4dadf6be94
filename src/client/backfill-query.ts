import type { Sync } from '../config/sync.ts';
import { UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { newId } from '../ledger/store.ts';
import { queueQuery } from '../runs/query-runs.ts';
import { firstFrom, timeRangeOf } from '../runs/watermark.ts';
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
  const { from, before: asked } = timeRangeOf(since, until);
  // Rows with no time belong to no period, and the sync's own runs send them.
  if (reload) return { from, before: asked, timedOnly: (from ?? asked) !== undefined };
  const first = await ledger.queries.first(sync.name);
  const began = first ? first.range.from : firstFrom(sync, await ledger.syncs.get(sync.name));
  const before = asked !== undefined && isBefore(asked, began) ? asked : began;
  if (began === undefined || !isBefore(from, before)) return undefined;
  const earlier = (await ledger.queries.latest(sync.name, undefined, MOST_BACKFILLS)).find(
    ({ status, range }) => status !== 'dismissed' && isBefore(range.from, before) && isBefore(from, range.before),
  );
  if (!earlier) return { from, before, timedOnly: true };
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
  // A table may keep several rows for one user, so a range that stops short of the present can undo newer ones.
  const modifiedAt = range.before === undefined ? Date.now() : 0;
  await requireConsent(await risksOf(ledger, sync, { modifiedAt, wereDelivered: options.reload }), options);
  const run = await ledger.changeHistory(sync.name, (tx) => queueQuery(tx, sync.name, source.label, newId(), range));
  return { files: [], rows: result.rows, runs: [run] };
}
