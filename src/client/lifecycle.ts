import type { Sync } from '../config/sync.ts';
import { Fault, UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncState } from '../ledger/tables.ts';
import { pollUntil } from '../waiting.ts';
import { SIGNALS } from '../workflows/contract.ts';
import type { Session } from './session.ts';

export interface StateResult {
  readonly sync: string;
  readonly state: SyncState;
  /** False if no worker answered. Temporal keeps the request, and the first worker to run carries it out. */
  readonly confirmed: boolean;
}

const LOOK_EVERY_MS = 50;
const WORKER_WAIT_MS = 15_000;
// One worker with the wrong config or ledger may be among good ones.
const OBSTACLE_WAIT_MS = 5000;

/** Waits until no file of the sync is being sent. A dead worker's lease runs out. */
export async function untilIdle(ledger: Ledger, name: string): Promise<void> {
  await pollUntil(async () => (await ledger.leases.countLive(name)) === 0, LOOK_EVERY_MS);
}

/** The refusal to go on, if the sync's schedule has ended. */
export async function scheduleEnded({ name, schedule }: Sync, beganAt: number): Promise<UsageError | undefined> {
  const endsAt = schedule && (await import('./schedules.ts')).scheduleEnd(schedule, beganAt);
  if (endsAt === undefined || endsAt >= Date.now()) return undefined;
  return new UsageError(
    `The schedule of ${name} ended at ${new Date(endsAt).toISOString()}. Change its \`until\` or \`for\`, then run \`headgate start ${name}\`.`,
  );
}

export async function awaitState(session: Session, sync: string, state: SyncState): Promise<StateResult> {
  const workflows = await session.workflows();
  const askedAt = Date.now();
  const isReached = async (): Promise<boolean> => {
    const view = await workflows.view(sync);
    if (view.phase === 'failed') throw new Fault('fail', 'workflow_failed', view.reason);
    const status = 'status' in view ? view.status : undefined;
    if (status?.obstacle && Date.now() - askedAt > OBSTACLE_WAIT_MS)
      throw new Fault('wait', status.obstacle.code, status.obstacle.message);
    return status?.state === state && !status.obstacle && (state !== 'stopped' || view.phase === 'completed');
  };
  return {
    sync,
    state,
    confirmed: (await pollUntil(isReached, LOOK_EVERY_MS, AbortSignal.timeout(WORKER_WAIT_MS))) === true,
  };
}

/** Pauses, resumes or stops a sync, and waits until that has taken effect. */
export async function signalSync(session: Session, name: string, signal: keyof typeof SIGNALS): Promise<StateResult> {
  const state = SIGNALS[signal];
  if (signal === 'resume' && session.sync(name).schedule) {
    const record = await (await session.ledger()).syncs.get(name);
    const ended = record && (await scheduleEnded(session.sync(name), record.beganAt));
    if (ended) throw ended;
  }
  const workflows = await session.workflows();
  if (!(await workflows.signal(name, signal))) {
    const ledger = await session.ledger();
    // A sync that has left the config can still be stopped.
    if (signal !== 'stop' || !(await ledger.syncs.get(name))) session.sync(name);
    if (signal !== 'stop') throw new UsageError(`${name} is not running. Run \`headgate start ${name}\`.`);
    // Its workflow may have been terminated with files in flight.
    await ledger.syncs.update(name, { state });
    await workflows.withSchedules((schedules) => schedules.follow(name, 'stopped'));
    await untilIdle(ledger, name);
    return { sync: name, state, confirmed: true };
  }
  const result = await awaitState(session, name, state);
  if (result.confirmed && state !== 'active') await untilIdle(await session.ledger(), name);
  return result;
}
