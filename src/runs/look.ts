import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { RunStatus } from '../ledger/tables.ts';
import { pollUntil } from '../waiting.ts';

const LOOK_EVERY_MS = 250;

/** Asks the sync's poll to look for new data now: to list its folder, or to query its table. Returns the record as it was. */
export function requestLook(ledger: Ledger, name: string): Promise<SyncRecord> {
  return ledger.transaction(async (tx) => {
    await tx.syncs.update(name, { listDueAt: 0 });
    return tx.syncs.lock(name);
  });
}

export function hasLookedSince(before: SyncRecord, now: SyncRecord): boolean {
  return now.listStartedAt !== before.listStartedAt && now.listMarker === null;
}

/** One turn of a schedule. It ends early if the sync is not active, or waits for a person. */
export async function takeScheduledTurn(
  ledger: Ledger,
  name: string,
  signal: AbortSignal,
): Promise<Partial<Record<RunStatus, number>>> {
  if ((await ledger.syncs.get(name))?.state !== 'active') return {};
  const askedAt = Date.now();
  const before = await requestLook(ledger, name);
  async function isOver(): Promise<boolean> {
    const record = await ledger.syncs.get(name);
    if (record?.state !== 'active') return true;
    const statuses = new Set((await ledger.leases.contenders(name, 1)).map(({ status }) => status));
    return (
      !statuses.has('running') && (statuses.has('held') || (statuses.size === 0 && hasLookedSince(before, record)))
    );
  }
  await pollUntil(isOver, LOOK_EVERY_MS, signal);
  signal.throwIfAborted();
  return ledger.runs.countByStatus(name, askedAt);
}
