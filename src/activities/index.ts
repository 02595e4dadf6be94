import { Context } from '@temporalio/activity';
import { Schedules } from '../client/schedules.ts';
import { hasSearchAttributes, UNREGISTERED } from '../client/search-attributes.ts';
import { rowsRead } from '../deliver/progress.ts';
import { Fault, messageOf } from '../fault.ts';
import { ledgerFault } from '../ledger/ledger.ts';
import type { RunStatus } from '../ledger/tables.ts';
import type { Channel } from '../notify/channel.ts';
import { noticeOfWait, WAIT_IS_OVER } from '../notify/notice.ts';
import { sendOutbox } from '../notify/outbox.ts';
import type { Heartbeat } from '../runs/heartbeat.ts';
import { deleteMessages } from '../runs/intake.ts';
import { load } from '../runs/load.ts';
import { takeScheduledTurn } from '../runs/look.ts';
import type { PollRequest, Work } from '../runs/poller.ts';
import { type LedgerMark, requireLedger } from '../runs/registration.ts';
import { type RunReport, reportOf } from '../runs/report.ts';
import { activate, deactivate, register, type StateChange } from '../runs/state.ts';
import type { Services } from '../workers/services.ts';
import type { Alerted, FileInput, Obstacle } from '../workflows/contract.ts';
import { type Supervisor, supervise } from './supervise.ts';

export interface Activities {
  enterState(change: StateChange): Promise<{ mark?: LedgerMark; endsAt?: number; isSearchable: boolean }>;
  runScheduled(request: { sync: string }): Promise<Partial<Record<RunStatus, number>>>;
  pollQueue(request: PollRequest & { sync: string }): Promise<Work>;
  loadFile(input: FileInput): Promise<RunReport | null>;
  deleteMessage(input: FileInput): Promise<void>;
  sendNotices(request: { sync: string; mark: LedgerMark; channel: Channel }): Promise<void>;
  /** Needs no ledger. Tells the channels that have not been told, unless the obstacle is still too young. */
  sendAlert(request: { sync: string; obstacle: Obstacle; told: readonly Channel[] }): Promise<Alerted>;
  sendAllClear(request: { sync: string; told: readonly Channel[] }): Promise<void>;
}

/** Sources and destinations throw Faults, so any other error is the ledger's. */
function asFault(error: unknown): never {
  throw error instanceof Fault ? error : ledgerFault(error);
}

export function createActivities(services: Services, stopping: AbortSignal): Activities {
  const { config, ledger, notifier } = services;

  async function loadRun(
    { run: id, sync: name, ledger: ledgerId }: FileInput,
    supervisor: Supervisor,
  ): Promise<RunReport | null> {
    requireLedger(ledger, ledgerId, name);
    let before = await ledger.runs.get(id);
    if (before?.status === 'queued') {
      supervisor.watch(() => ({ waitingFor: 'Its turn, after the files before it' }));
      before = await services.sync(before.sync).poller.standby.awaitTurn(before, supervisor.cancelled);
    }
    if (before?.status !== 'running') return before ? reportOf(before) : null;
    const reached = (Context.current().info.heartbeatDetails as Heartbeat | undefined)?.push;
    // The ledger was restored under this run. Back in the queue, it waits for the sync, which notices that too.
    if (reached && rowsRead(reached) > rowsRead(before.progress)) {
      await ledger.runs.requeue(id, ['running']);
      return null;
    }
    // The run knows its sync's name even after a rename.
    const { context, poller } = services.sync(before.sync);
    try {
      await load(context, services, id, supervisor);
    } catch (error) {
      const problem =
        error instanceof Fault ? error : { code: 'unexpected', message: `A load keeps failing: ${messageOf(error)}` };
      if (!supervisor.cancelled.aborted && problem.code !== 'lease_lost')
        await ledger.waits.note(before.sync, 'worker', problem, false, id).catch(() => {});
      throw error;
    }
    poller.wake();
    const after = await ledger.runs.get(id);
    if (after) services.log.info(reportOf(after), `Run ${after.status}`);
    return after ? reportOf(after) : null;
  }

  async function isSearchable(): Promise<boolean> {
    if (!config.temporal().searchAttributes) return false;
    // They are a convenience, so a failure to find out holds nothing up.
    const areThere = await hasSearchAttributes(Context.current().client).catch(() => undefined);
    if (areThere === false) services.log.warn(UNREGISTERED);
    return areThere === true;
  }

  return {
    enterState: (change) =>
      supervise(stopping, async ({ cancelled }) => {
        const { client, info } = Context.current();
        const schedules = new Schedules(client, info.taskQueue);
        if (change.state !== 'active') {
          const mark = await deactivate(ledger, change).catch(asFault);
          await schedules.follow(change.sync, change.state);
          return { mark, isSearchable: await isSearchable() };
        }
        const { context } = services.sync(change.sync, 'fail');
        const record = await register(context, config.syncs, change, cancelled).catch(asFault);
        const endsAt = await schedules.ensure(change.sync, context.sync.schedule, record.beganAt);
        const mark = await activate(context, record, endsAt).catch(asFault);
        return { mark, endsAt, isSearchable: await isSearchable() };
      }),

    runScheduled: ({ sync }) =>
      supervise(stopping, ({ cancelled }) => takeScheduledTurn(ledger, sync, cancelled).catch(asFault)),

    pollQueue: ({ sync, ...request }) =>
      supervise(stopping, ({ cancelled }) => services.sync(sync).poller.poll(request, cancelled).catch(asFault)),

    loadFile: (input) => supervise(stopping, (supervisor) => loadRun(input, supervisor)),

    async deleteMessage({ sync, run, ledger: ledgerId }: FileInput): Promise<void> {
      requireLedger(ledger, ledgerId, sync);
      await deleteMessages(services.sync(sync).context, stopping, run);
    },

    async sendNotices({ sync, mark, channel }): Promise<void> {
      requireLedger(ledger, mark.ledger, sync);
      await sendOutbox(ledger, notifier, services.sync(sync).context.sync, channel);
    },

    async sendAlert({ sync: name, obstacle, told: before }): Promise<Alerted> {
      const sync = config.syncs.get(name);
      if (!sync || Date.now() - obstacle.since < sync.notify.waitingFor) return { told: before, alerted: !sync };
      const told = await notifier.sendToOthers(sync, before, noticeOfWait(obstacle, obstacle.since));
      return { told, alerted: sync.notify.channels.every((channel) => told.includes(channel)) };
    },

    async sendAllClear({ sync: name, told }): Promise<void> {
      const sync = config.syncs.get(name);
      if (sync?.notify.recovery) await Promise.all(told.map((channel) => notifier.send(sync, channel, [WAIT_IS_OVER])));
    },
  };
}
