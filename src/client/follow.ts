import { Fault, UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { REGULAR } from '../ledger/queries.ts';
import { UNFINISHED } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { hasLookedSince, requestLook } from '../runs/look.ts';
import { type RunReport, reportOf } from '../runs/report.ts';
import { pollUntil, sleep } from '../waiting.ts';
import type { Session } from './session.ts';

export interface WaitProgress {
  readonly done: number;
  readonly of: number;
  readonly rows: number;
  /** About how much is done, from 0 to 1. Each run weighs the same. */
  readonly share: number;
  readonly waitingFor: string | undefined;
}

export interface WaitOptions {
  readonly onProgress?: (progress: WaitProgress) => void;
  readonly signal?: AbortSignal;
}

const LOOK_EVERY_MS = 100;
// Runs start oldest first, so the front of the list is where the news is.
const RUNS_WATCHED = 500;

export async function activeRecord(ledger: Ledger, name: string): Promise<SyncRecord> {
  const record = await ledger.syncs.get(name);
  if (record?.state === 'active') return record;
  const remedy = record?.state === 'paused' ? 'resume' : 'start';
  throw new UsageError(
    `${name} is ${record?.state ?? 'gone'}. What is queued loads after \`headgate ${remedy} ${name}\`.`,
  );
}

/** Waits until each run has ended or is held. A run that turned out to be needless is left out. */
export async function waitForRuns(
  session: Session,
  name: string,
  ids: readonly string[],
  { onProgress, signal }: WaitOptions = {},
): Promise<RunReport[]> {
  const { sync, ledger } = await session.begun(name);
  const ended: RunReport[] = [];
  let rows = 0;
  for (let open = [...ids]; open.length > 0; signal?.throwIfAborted()) {
    const found = await ledger.runs.find(name, { ids: open.slice(0, RUNS_WATCHED) });
    const watched = found.map(reportOf);
    const unfinished = watched.filter(({ status }) => UNFINISHED.includes(status));
    for (const run of watched.filter(({ status }) => !UNFINISHED.includes(status))) {
      ended.push(run);
      rows += run.read;
    }
    open = [...unfinished.map(({ id }) => id), ...open.slice(RUNS_WATCHED)];
    const inFlight = unfinished.reduce((sum, { read }) => sum + read, rows);
    const waitingFor = (await ledger.waits.of(name))[0]?.message;
    const done = ids.length - open.length;
    const shares = found.map(({ status, progress }) => (UNFINISHED.includes(status) && progress.position.share) || 0);
    const share = shares.reduce((sum, part) => sum + part, done) / ids.length;
    onProgress?.({ done, of: ids.length, rows: inFlight, share, waitingFor });
    if (unfinished.length === 0) continue;
    await activeRecord(ledger, name);
    if (sync.ordered) await refuseIfBlocked(ledger, name);
    await sleep(LOOK_EVERY_MS, signal);
  }
  return ended.sort((a, b) => a.id.localeCompare(b.id));
}

async function refuseIfBlocked(ledger: Ledger, name: string): Promise<void> {
  const contenders = await ledger.leases.contenders(name, 1);
  const [first] = contenders;
  if (first?.status !== 'held' || contenders.some(({ status }) => status === 'running') || contenders.length === 1)
    return;
  throw heldFault(first.id);
}

async function refuseIfQueryHeld(ledger: Ledger, name: string): Promise<void> {
  const [last] = await ledger.queries.latest(name, REGULAR, 1);
  if (last?.status === 'held') throw heldFault(last.runId);
}

function heldFault(run: string): Fault {
  return new Fault('wait', 'run_held', `What is new waits for run ${run}, which is held. Approve or dismiss it.`);
}

/** Asks the sync to look for new data now. */
export async function requestListing(session: Session, name: string): Promise<SyncRecord> {
  const { ledger } = await session.begun(name);
  await activeRecord(ledger, name);
  return requestLook(ledger, name);
}

/** Lists the folder, and returns the runs that are open or new by then. Files that have not settled get one more listing. */
export async function listAndCollect(
  session: Session,
  name: string,
  { onProgress, signal }: WaitOptions = {},
): Promise<string[]> {
  const { ledger } = await session.begun(name);
  const open = await ledger.runs.find(name, { statuses: UNFINISHED });
  const askedAt = Date.now();
  async function listingAfter(before: SyncRecord): Promise<SyncRecord> {
    const done = await pollUntil(
      async () => {
        const record = await activeRecord(ledger, name);
        if (record.listMarker === null && !hasLookedSince(before, record)) await refuseIfQueryHeld(ledger, name);
        const unsettled =
          record.listUnsettled > 0 ? `${record.listUnsettled} files changed within \`settle\`` : undefined;
        onProgress?.({
          done: 0,
          of: 0,
          rows: 0,
          share: 0,
          waitingFor: (await ledger.waits.of(name))[0]?.message ?? unsettled,
        });
        return hasLookedSince(before, record) && record;
      },
      LOOK_EVERY_MS,
      signal,
    );
    signal?.throwIfAborted();
    return done as SyncRecord;
  }
  const listed = await listingAfter(await requestListing(session, name));
  if (listed.listUnsettled > 0) await listingAfter(listed);
  const queued = await ledger.runs.find(name, { queuedSince: askedAt });
  return [...new Set([...open, ...queued].map(({ id }) => id))];
}
