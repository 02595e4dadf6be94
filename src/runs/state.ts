import type { Sync } from '../config/sync.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { SyncState } from '../ledger/tables.ts';
import { RUN_PARTS } from '../ledger/waits.ts';
import type { SyncContext } from './context.ts';
import { refusePast } from './first-run.ts';
import { WAITING } from './incidents.ts';
import { firstListingAt } from './listing.ts';
import { begin, bindingOf, type LedgerMark, recordOf, refuseNamesake, requireBinding } from './registration.ts';

export interface StateChange {
  readonly sync: string;
  readonly state: SyncState;
  /** Absent until the sync's workflow has met its ledger. */
  readonly mark?: LedgerMark;
  /** When the sync was started, which counts as its beginning if it has none yet. */
  readonly startedAt: number;
  /** The first run may send the past. */
  readonly all?: boolean;
}

function markOf(ledger: Ledger, { revision }: SyncRecord): LedgerMark {
  return { ledger: ledger.id, revision };
}

/** Begins the sync if it has not begun, and makes sure that its history fits its config. */
export async function register(
  context: SyncContext,
  configured: ReadonlyMap<string, Sync>,
  { mark, startedAt, all }: StateChange,
  signal: AbortSignal,
): Promise<SyncRecord> {
  const { ledger, sync } = context;
  if (!(await recordOf(ledger, sync.name, mark))) {
    await refuseNamesake(ledger, context, configured);
    if (!all) await refusePast(context, signal);
    await begin(ledger, context, startedAt, signal);
  }
  const record = (await ledger.syncs.get(sync.name)) as SyncRecord;
  requireBinding(record, bindingOf(context));
  return record;
}

/** A sync that was not active looks for new data at once, unless its schedule has ended meanwhile. */
export async function activate(
  context: SyncContext,
  record: SyncRecord,
  endsAt = Number.POSITIVE_INFINITY,
): Promise<LedgerMark> {
  const { ledger, sync } = context;
  const listing = record.state !== 'active' && { listDueAt: firstListingAt(sync, endsAt) };
  // An earlier poll may still be running, and what it offered would reach no one.
  await ledger.syncs.update(sync.name, { state: 'active', poller: null, queue: bindingOf(context).queue, ...listing });
  await ledger.leases.withdrawOffers(sync.name);
  return markOf(ledger, record);
}

/** Files in flight notice this in the ledger, and halt. It needs no config, so a sync that was removed can be stopped. */
export async function deactivate(ledger: Ledger, { sync, state, mark }: StateChange): Promise<LedgerMark | undefined> {
  const record = await recordOf(ledger, sync, mark);
  await ledger.syncs.update(sync, { state, poller: null });
  // A wait that is cut short has not passed, so no one is to hear that it has.
  await ledger.notices.forgetTold(sync, WAITING);
  await ledger.waits.clear(sync, ['queue', 'listing', ...RUN_PARTS]);
  return record && markOf(ledger, record);
}
