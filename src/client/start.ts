import { Fault, UsageError } from '../fault.ts';
import type { Finding } from '../finding.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import { adoptConcealments, requireConcealments } from '../runs/concealment.ts';
import { type Connected, withConnected } from '../runs/context.ts';
import { refusePast } from '../runs/first-run.ts';
import { begin, bindingOf, type LedgerMark, recordOf, refuseNamesake, requireBinding } from '../runs/registration.ts';
import { checkEnds } from './check.ts';
import { awaitState, type StateResult, scheduleEnded, untilIdle } from './lifecycle.ts';
import type { Session } from './session.ts';

export interface StartOptions {
  /** Go on from this ledger's history although the config or the ledger has changed. A name adopts that sync's history. */
  readonly adopt?: boolean | string;
  /** Erase the sync's history, and begin anew. */
  readonly fresh?: boolean;
  /** Let a scheduled sync's first run send past events, purchases, Canvas triggers or deletes. */
  readonly all?: boolean;
  /** Leave a sync that is running, paused or past its schedule's end in that state. */
  readonly keepRunning?: boolean;
}

const SOURCE_WAIT_MS = 120_000;

async function validate(connected: Connected): Promise<void> {
  fieldsPlanOf(connected.sync, false);
  const check = async (): Promise<Finding[]> =>
    (await checkEnds(connected)).filter(({ result }) => result === 'failed');
  // Checks make each call once, and one reset connection should not keep a sync from starting.
  const failures = (await check()).length > 0 ? await check() : [];
  if (failures.length === 0) return;
  const reasons = failures.map(({ subject, message }) => `\n  ${subject}: ${message}`).join('');
  throw new Fault('fail', 'check_failed', `${connected.sync.name} was not started:${reasons}`);
}

/** The workflow is ended from outside, because it may be refusing to work with this ledger. */
async function retire(session: Session, ledger: Ledger, name: string): Promise<void> {
  const workflows = await session.workflows();
  await workflows.terminate(name, 'Its history is being adopted or erased');
  await workflows.withSchedules((schedules) => schedules.follow(name, 'stopped'));
  await ledger.syncs.update(name, { state: 'stopped', poller: null });
  await untilIdle(ledger, name);
}

async function adoptHistory(session: Session, connected: Connected, from: string): Promise<void> {
  const { name } = connected.sync;
  const ledger = await session.ledger();
  if (!(await ledger.syncs.get(from)))
    throw new UsageError(`This ledger has no history of ${from}. To begin anew, use --fresh.`);
  if (from !== name && (session.config.syncs.has(from) || (await ledger.syncs.get(name)))) {
    throw new UsageError(
      `To rename ${from} to ${name}, ${from} must be gone from the config, and ${name} must not have begun.`,
    );
  }
  await retire(session, ledger, from);
  await ledger.transaction(async (tx) => {
    if (from !== name) await tx.syncs.rename(from, name);
    await tx.syncs.update(name, bindingOf(connected));
  });
}

async function beginAnew(session: Session, connected: Connected): Promise<void> {
  const { name } = connected.sync;
  const ledger = await session.ledger({ create: true });
  await refuseNamesake(ledger, connected, session.config.syncs, { ignoreStopped: true });
  await retire(session, ledger, name);
  await ledger.transaction((tx) => tx.syncs.erase(name));
  await begin(ledger, connected, Date.now(), AbortSignal.timeout(SOURCE_WAIT_MS));
}

/** The worker refuses the same, but this says so at once, and starts no workflow that would only wait. */
async function requireSameHistory(session: Session, connected: Connected, mark: LedgerMark | undefined): Promise<void> {
  const ledger = await session.ledger();
  const record = await recordOf(ledger, connected.sync.name, mark);
  if (record) requireBinding(record, bindingOf(connected));
  else await refuseNamesake(ledger, connected, session.config.syncs);
}

export async function start(
  session: Session,
  name: string,
  { adopt, fresh, all, keepRunning }: StartOptions = {},
): Promise<StateResult> {
  if (adopt && fresh) throw new UsageError('Choose one of --adopt and --fresh.');
  const sync = session.sync(name);
  const workflows = await session.workflows();
  const before = await workflows.view(name);
  const known = 'status' in before ? before.status : undefined;
  const beganAt = async (): Promise<number> => (await (await session.ledger()).syncs.get(name))?.beganAt ?? Date.now();
  const ended = await scheduleEnded(sync, fresh ? Date.now() : await beganAt());
  if (ended && !keepRunning) throw ended;
  if (ended && before.phase !== 'running') return { sync: name, state: 'stopped', confirmed: true };
  const applySchedule = async (): Promise<void> => {
    const since = await beganAt();
    await workflows.withSchedules((schedules) => schedules.apply(name, sync.schedule, since));
  };
  if (keepRunning && before.phase === 'running') {
    await applySchedule();
    if (known?.state === 'active') await workflows.signal(name, 'resume');
    return { sync: name, state: known?.state === 'paused' ? 'paused' : 'active', confirmed: known !== undefined };
  }
  const mark = adopt || fresh ? undefined : (known?.mark ?? undefined);
  await withConnected(sync, async (connected) => {
    await validate(connected);
    const isFirst = fresh || (!adopt && !(await (await session.ledger()).syncs.get(name)));
    if (isFirst && !all) await refusePast(connected, AbortSignal.timeout(SOURCE_WAIT_MS));
    if (adopt) await adoptHistory(session, connected, adopt === true ? name : adopt);
    else if (fresh) await beginAnew(session, connected);
    else await requireSameHistory(session, connected, mark);
    if (adopt || fresh) await adoptConcealments(await session.ledger(), sync);
    // `up` goes on, because --adopt needs its Temporal server. Its worker sends nothing meanwhile.
    else if (!keepRunning) await requireConcealments(await session.ledger(), sync);
  });
  await applySchedule();
  if (!(await workflows.signal(name, 'resume'))) await workflows.start({ sync: name, mark, all });
  return awaitState(session, name, 'active');
}
