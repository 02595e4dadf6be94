import type { Sync } from '../config/sync.ts';
import { rowsRead } from '../deliver/progress.ts';
import type { Contender } from '../ledger/leases.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { SyncContext } from './context.ts';
import { orderKnownUntil } from './listing.ts';
import type { Standby } from './standby.ts';

export interface Offer {
  readonly run: string;
  readonly file: string;
  /** Otherwise it is running, but has no live attempt. */
  readonly wasQueued: boolean;
}

/** A run that is sending rows. */
export interface Loading extends Pick<Offer, 'run' | 'file'> {
  readonly rows: number;
}

const MOST_SHOWN = 8;
/** Starting a workflow takes longer than loading a small file, so in a backlog this many are started ahead of their turn. */
export const MOST_STANDING_BY = 12;

/** Which runs start now, out of contenders sorted oldest file first. No file newer than `until` begins. */
export function chooseRuns(
  contenders: readonly Contender[],
  { ordered, maxFiles }: Pick<Sync, 'ordered' | 'maxFiles'>,
  until: number,
): Contender[] {
  const running = contenders.filter(({ status }) => status === 'running');
  const chosen = running.filter(({ busy }) => !busy);
  const files = new Set(running.map(({ file }) => file));
  for (const run of contenders) {
    // Approving it later would undo the newer files.
    if (run.status === 'held' && ordered) break;
    // Versions of one file take turns, so that each knows what the one before it sent.
    if (run.status !== 'queued' || files.has(run.file)) continue;
    if (files.size >= maxFiles || run.modifiedAt > until) break;
    files.add(run.file);
    chosen.push(run);
  }
  return chosen;
}

export function contendersOf({ sync, ledger }: SyncContext): Promise<Contender[]> {
  return ledger.leases.contenders(sync.name, 4 * sync.maxFiles + MOST_STANDING_BY);
}

/** They are topped up only when few are left, because each return to the workflow costs history. */
function chooseStandbys(contenders: readonly Contender[], chosen: readonly Contender[]): Contender[] {
  if (chosen.length === 0 || contenders.some(({ status }) => status === 'held')) return [];
  const next = contenders.filter((run) => run.status === 'queued' && !chosen.includes(run));
  const standing = next.filter(({ busy }) => busy).length;
  return standing > MOST_STANDING_BY / 3 ? [] : next.filter(({ busy }) => !busy).slice(0, MOST_STANDING_BY - standing);
}

/** Marks the runs that are to start now, and returns those that need a workflow. Also says whether any is queued or running. */
export async function offerRuns(
  context: SyncContext,
  record: SyncRecord,
  standby: Standby,
): Promise<{ offers: Offer[]; isBusy: boolean }> {
  const { sync, ledger } = context;
  const contenders = await contendersOf(context);
  const chosen = chooseRuns(contenders, sync, orderKnownUntil(sync, record));
  const standbys = chooseStandbys(contenders, chosen);
  if (chosen.length > 0) await ledger.leases.offer(chosen.map(({ id }) => id));
  standby.wake(chosen.map(({ id }) => id));
  if (standbys.length > 0) await ledger.leases.standBy(standbys.map(({ id }) => id));
  return {
    offers: [...chosen, ...standbys]
      .filter(({ busy }) => !busy)
      .map(({ id, file, status }) => ({ run: id, file, wasQueued: status === 'queued' })),
    isBusy: contenders.some(({ status }) => status !== 'held'),
  };
}

/** Between two polls: starts the runs whose turn has come and whose workflows stand by, unless a newer poll has begun. */
export async function passTurns(context: SyncContext, poller: string, standby: Standby): Promise<void> {
  const { sync } = context;
  const ids = await context.ledger.withSyncLocked(sync.name, async (ledger) => {
    const record = await ledger.syncs.get(sync.name);
    if (record?.poller !== poller || record.state !== 'active') return [];
    const chosen = chooseRuns(await contendersOf({ ...context, ledger }), sync, orderKnownUntil(sync, record));
    const ids = chosen.filter(({ busy }) => busy).map(({ id }) => id);
    if (ids.length > 0) await ledger.leases.offer(ids);
    return ids;
  });
  standby.wake(ids);
}

export async function loadingRuns({ sync, ledger }: SyncContext): Promise<Loading[]> {
  const runs = await ledger.runs.find(sync.name, { statuses: ['running'] });
  return runs
    .map(({ id, file, progress }) => ({ run: id, file, rows: rowsRead(progress) }))
    .filter(({ rows }) => rows > 0)
    .slice(0, MOST_SHOWN);
}
