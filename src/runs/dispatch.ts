import type { Sync } from '../config/sync.ts';
import { rowsRead } from '../deliver/progress.ts';
import type { Contender } from '../ledger/leases.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { SyncContext } from './context.ts';
import { orderKnownUntil } from './listing.ts';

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

/** Marks the runs that are to start now. Also says whether any run is queued or running. */
export async function offerRuns(
  { sync, ledger }: SyncContext,
  record: SyncRecord,
): Promise<{ offers: Offer[]; isBusy: boolean }> {
  const contenders = await ledger.leases.contenders(sync.name, 4 * sync.maxFiles);
  const chosen = chooseRuns(contenders, sync, orderKnownUntil(sync, record));
  if (chosen.length > 0) await ledger.leases.offer(chosen.map(({ id }) => id));
  return {
    offers: chosen.map(({ id, file, status }) => ({ run: id, file, wasQueued: status === 'queued' })),
    isBusy: contenders.some(({ status }) => status !== 'held'),
  };
}

export async function loadingRuns({ sync, ledger }: SyncContext): Promise<Loading[]> {
  const runs = await ledger.runs.find(sync.name, { statuses: ['running'] });
  return runs
    .map(({ id, file, progress }) => ({ run: id, file, rows: rowsRead(progress) }))
    .filter(({ rows }) => rows > 0)
    .slice(0, MOST_SHOWN);
}
