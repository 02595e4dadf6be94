import { Fault, UsageError } from '../fault.ts';
import type { RunStatus, SyncState } from '../ledger/tables.ts';
import { isoTime, type RunReport, reportOf } from '../runs/report.ts';
import type { Session } from './session.ts';

export interface Waiting {
  readonly code: string;
  readonly message: string;
  readonly since: string | null;
}

export interface SyncStatus {
  readonly sync: string;
  readonly state: SyncState | 'starting' | 'not started' | 'unknown';
  readonly beganAt: string | null;
  /** Null without a schedule that will fire again. */
  readonly nextRunAt: string | null;
  readonly waitingFor: readonly Waiting[];
  readonly runs: Partial<Record<RunStatus, number>>;
  /** The runs that are running or held, and the latest that failed. */
  readonly open: readonly RunReport[];
  /** Events that needed no run, by reason. */
  readonly ignored: Readonly<Record<string, number>>;
  /** Ids of queue messages that are not Azure events, and were left in the queue. */
  readonly foreignMessages: readonly string[];
}

const MOST_OPEN = 20;
const NO_WORKER = {
  code: 'no_worker',
  message: 'No worker answers. Run `headgate worker` or `headgate up`.',
  since: null,
};

/** A part that is down is a reason to report, and not a reason to have no status. */
function orWaiting(error: unknown): Partial<SyncStatus> {
  if (!(error instanceof Fault)) throw error;
  return { waitingFor: [{ code: error.code, message: error.message, since: null }] };
}

/** A ledger that goes down once it is open throws its driver's errors. */
async function asLedgerFault(error: unknown): Promise<never> {
  if (error instanceof Fault || error instanceof UsageError) throw error;
  throw (await import('../ledger/ledger.ts')).ledgerFault(error);
}

async function fromLedger(session: Session, sync: string): Promise<Partial<SyncStatus>> {
  const ledger = await session.ledger();
  const record = await ledger.syncs.get(sync);
  const open = [
    ...(await ledger.runs.find(sync, { statuses: ['running', 'held'], limit: 100 + MOST_OPEN })),
    ...(await ledger.runs.find(sync, { statuses: ['failed'], limit: MOST_OPEN })),
  ];
  return {
    state: record?.state ?? 'not started',
    beganAt: isoTime(record?.beganAt ?? null),
    waitingFor: (await ledger.waits.of(sync)).map(({ code, message, since }) => ({
      code,
      message,
      since: isoTime(since),
    })),
    runs: await ledger.runs.countByStatus(sync),
    open: open.map(reportOf),
    ignored: await ledger.syncs.ignored(sync),
    foreignMessages: await ledger.messages.foreign(sync),
  };
}

async function fromTemporal(session: Session, sync: string): Promise<Partial<SyncStatus>> {
  const workflows = await session.workflows();
  const view = await workflows.view(sync);
  if (view.phase === 'failed')
    return { state: 'stopped', waitingFor: [{ code: 'workflow_failed', message: view.reason, since: null }] };
  if (view.phase !== 'running') return { state: 'stopped' };
  if (!view.status) return { waitingFor: [NO_WORKER] };
  const { state, obstacle } = view.status;
  const next = session.sync(sync).schedule && (await workflows.withSchedules((all) => all.nextRunAt(sync)));
  return {
    state,
    nextRunAt: next?.toISOString(),
    waitingFor: obstacle ? [{ code: obstacle.code, message: obstacle.message, since: isoTime(obstacle.since) }] : [],
  };
}

async function statusOf(session: Session, sync: string): Promise<SyncStatus> {
  const [stored, live] = await Promise.all([
    fromLedger(session, sync).catch(asLedgerFault).catch(orWaiting),
    fromTemporal(session, sync).catch(orWaiting),
  ]);
  const reasons = [...(stored.waitingFor ?? []), ...(live.waitingFor ?? [])];
  const hasNeverRun = stored.state === 'not started' && live.state === 'stopped';
  return {
    sync,
    state: (hasNeverRun ? stored.state : (live.state ?? stored.state)) ?? 'unknown',
    beganAt: stored.beganAt ?? null,
    nextRunAt: live.nextRunAt ?? null,
    waitingFor: reasons.filter(({ code }, index) => reasons.findIndex((other) => other.code === code) === index),
    runs: stored.runs ?? {},
    open: stored.open ?? [],
    ignored: stored.ignored ?? {},
    foreignMessages: stored.foreignMessages ?? [],
  };
}

export function status(session: Session, name?: string): Promise<SyncStatus[]> {
  return Promise.all(session.syncs(name).map((sync) => statusOf(session, sync.name)));
}
