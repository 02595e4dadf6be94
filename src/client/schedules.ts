import { type Client, ScheduleAlreadyRunning, ScheduleNotFoundError, type ScheduleSpec } from '@temporalio/client';
import type { SyncSchedule } from '../config/schema.ts';
import { UsageError } from '../fault.ts';
import type { SyncState } from '../ledger/tables.ts';
import { SCHEDULED_WORKFLOW, syncWorkflowId } from '../workflows/contract.ts';

export function scheduleEnd({ until, for: lasts }: SyncSchedule, beganAt: number): number | undefined {
  return until ?? (lasts === undefined ? undefined : beganAt + lasts);
}

function specOf(schedule: SyncSchedule, beganAt: number): ScheduleSpec {
  const { every, cron, timezone } = schedule;
  const endAt = scheduleEnd(schedule, beganAt);
  return {
    ...(cron ? { cronExpressions: [cron], timezone } : { intervals: [{ every: every as number }] }),
    ...(endAt !== undefined && { endAt: new Date(endAt) }),
  };
}

function ignore(kind: new (...args: never[]) => Error): (error: unknown) => undefined {
  return (error: unknown): undefined => {
    if (!(error instanceof kind)) throw error;
  };
}

/** The Temporal Schedules of syncs. Each has the id of its sync's workflow. */
export class Schedules {
  readonly #client: Client;
  readonly #taskQueue: string;

  constructor(client: Client, taskQueue: string) {
    this.#client = client;
    this.#taskQueue = taskQueue;
  }

  /** Creates or updates the sync's schedule, or removes it if the sync no longer has one. */
  async apply(sync: string, schedule: SyncSchedule | undefined, beganAt: number): Promise<void> {
    if (!schedule) return this.follow(sync, 'stopped');
    if (await this.#create(sync, schedule, beganAt)) return;
    await this.#client.schedule
      .getHandle(syncWorkflowId(sync))
      .update((old) => ({ ...old, spec: specOf(schedule, beganAt) }));
  }

  /** Keeps a schedule that exists, since `start` may have set it from a newer config than this worker's. Returns its end. */
  async ensure(sync: string, schedule: SyncSchedule | undefined, beganAt: number): Promise<number | undefined> {
    if (!schedule) return undefined;
    if (await this.#create(sync, schedule, beganAt)) return scheduleEnd(schedule, beganAt);
    const handle = this.#client.schedule.getHandle(syncWorkflowId(sync));
    const { spec, state } = await handle.describe();
    if (state.paused) await handle.unpause();
    return spec.endAt?.getTime();
  }

  async follow(sync: string, state: Exclude<SyncState, 'active'>): Promise<void> {
    const handle = this.#client.schedule.getHandle(syncWorkflowId(sync));
    await (state === 'paused' ? handle.pause('The sync is paused') : handle.delete()).catch(
      ignore(ScheduleNotFoundError),
    );
  }

  /** Null if the sync has no schedule, or it will not fire again. */
  async nextRunAt(sync: string): Promise<Date | null> {
    const found = await this.#client.schedule
      .getHandle(syncWorkflowId(sync))
      .describe()
      .catch(ignore(ScheduleNotFoundError));
    return (found && !found.state.paused && found.info.nextActionTimes[0]) || null;
  }

  /** Says whether it was missing. */
  async #create(sync: string, schedule: SyncSchedule, beganAt: number): Promise<boolean> {
    const created = this.#client.schedule.create({
      scheduleId: syncWorkflowId(sync),
      spec: specOf(schedule, beganAt),
      action: {
        type: 'startWorkflow',
        workflowType: SCHEDULED_WORKFLOW,
        workflowId: `scheduled/${sync}`,
        taskQueue: this.#taskQueue,
        args: [{ sync }],
      },
      // Runs never overlap, and one that was missed during an outage is made up for once.
      policies: { overlap: 'SKIP', catchupWindow: '7d' },
    });
    const isNew = created.catch((error: unknown) => {
      // The SDK's way of saying that the server found the spec invalid.
      if (!(error instanceof TypeError)) throw error;
      throw new UsageError(
        `Temporal refuses the schedule of ${sync}, ${JSON.stringify(schedule.cron ?? schedule.every)}: ${error.message}`,
      );
    });
    return (await isNew.catch(ignore(ScheduleAlreadyRunning))) !== undefined;
  }
}
