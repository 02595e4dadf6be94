import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { SyncState } from '../ledger/tables.ts';
import { CHANNELS, type Channel } from '../notify/channel.ts';
import type { Offer } from '../runs/dispatch.ts';
import type { LedgerMark } from '../runs/registration.ts';
import { SIGNALS, STATUS_QUERY, type SyncInput, type SyncWorkflowStatus, syncWorkflowId } from './contract.ts';
import { fileWorkflow, fileWorkflowOptions } from './file.ts';
import { enterState, pollQueue, sendAlert, sendAllClear, sendNotices } from './policies.ts';

const LONGEST_PAUSE_MS = 10_000;

/** Polls one sync's queue, and starts a `fileWorkflow` for each file, until it is stopped. */
export async function syncWorkflow(input: SyncInput): Promise<SyncWorkflowStatus> {
  const id = syncWorkflowId(input?.sync ?? 'NAME');
  // The id is what keeps a sync from running twice.
  if (typeof input?.sync !== 'string' || workflowInfo().workflowId !== id) {
    throw ApplicationFailure.nonRetryable(
      `Start it with --workflow-id ${id} --input '{"sync":"${input?.sync ?? 'NAME'}"}'`,
      'wrong_start',
    );
  }
  const loop = new SyncLoop(input);
  for (const [signal, state] of Object.entries(SIGNALS)) setHandler(defineSignal(signal), () => loop.want(state));
  setHandler(defineQuery<SyncWorkflowStatus>(STATUS_QUERY), () => loop.status);
  CancellationScope.current().cancelRequested.catch(() => loop.want('stopped'));
  return CancellationScope.nonCancellable(() => loop.run());
}

class SyncLoop {
  readonly #sync: string;
  readonly #startedAt: number;
  readonly #all: boolean | undefined;
  #endsAt: number | undefined;
  #wanted: SyncState;
  #state: SyncState | undefined;
  /** False after a signal or a failure, until the worker and the ledger have been seen to work again. */
  #isSound = false;
  #mark: LedgerMark | undefined;
  #filesStarted: number;
  #waitingFor: readonly string[] = [];
  #obstacle: SyncInput['obstacle'];
  #polling: CancellationScope | undefined;
  #sendsInFlight = 0;

  constructor({ sync, all, wanted = 'active', mark, startedAt, filesStarted = 0, obstacle }: SyncInput) {
    this.#sync = sync;
    this.#startedAt = startedAt ?? workflowInfo().startTime.getTime();
    this.#all = all;
    this.#wanted = wanted;
    this.#mark = mark;
    this.#filesStarted = filesStarted;
    this.#obstacle = obstacle;
  }

  get status(): SyncWorkflowStatus {
    return {
      sync: this.#sync,
      state: this.#state ?? 'starting',
      filesStarted: this.#filesStarted,
      waitingFor: this.#obstacle ? [this.#obstacle.message] : this.#waitingFor,
      obstacle: this.#obstacle ?? null,
      mark: this.#mark ?? null,
    };
  }

  want(state: SyncState): void {
    if (this.#wanted === 'stopped') return;
    this.#wanted = state;
    // Entering the same state again picks up an edited schedule.
    this.#isSound = false;
    this.#polling?.cancel();
  }

  async run(): Promise<SyncWorkflowStatus> {
    while (this.#state !== 'stopped') {
      if (workflowInfo().continueAsNewSuggested && this.#sendsInFlight === 0) await this.#continueAsNew();
      try {
        await (this.#isSound ? this.#poll() : this.#enter(this.#wanted));
      } catch (error) {
        if (!isCancellation(error)) await this.#recover(error);
      }
    }
    await condition(() => this.#sendsInFlight === 0);
    await Promise.all(CHANNELS.map((channel) => this.#sendNotices(channel)));
    return this.status;
  }

  async #enter(state: SyncState): Promise<void> {
    this.#isSound = true;
    const entered = await enterState({
      sync: this.#sync,
      state,
      mark: this.#mark,
      startedAt: this.#startedAt,
      all: this.#all,
    });
    this.#mark = entered.mark;
    this.#endsAt = entered.endsAt;
    this.#state = state;
    const told = this.#obstacle?.told ?? [];
    this.#obstacle = undefined;
    this.#waitingFor = [];
    if (state === 'active' && told.length > 0) await sendAllClear({ sync: this.#sync, told }).catch(() => {});
  }

  async #poll(): Promise<void> {
    const mark = this.#mark;
    // Paused before it had begun.
    if (!mark) return condition(() => !this.#isSound);
    this.#polling = new CancellationScope();
    const work = await this.#polling.run(() =>
      pollQueue({ sync: this.#sync, mark, waitingFor: this.#waitingFor, endsAt: this.#endsAt }),
    );
    this.#mark = work.mark;
    this.#waitingFor = work.waitingFor;
    if (work.hasEnded && this.#isSound) this.want('stopped');
    for (const channel of work.channels) void this.#sendNotices(channel);
    await Promise.all(work.offers.map((offer) => this.#startFile(offer, mark.ledger)));
  }

  async #startFile(offer: Offer, ledger: string): Promise<void> {
    const input = { sync: this.#sync, ...offer, ledger };
    try {
      await startChild(fileWorkflow, { ...fileWorkflowOptions(input), args: [input] });
      this.#filesStarted += 1;
    } catch (error) {
      // A run is offered again whenever it has no live attempt, in case its workflow was lost.
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }

  /** What is not sent stays in the ledger's outbox, so a failure here needs no handling. */
  async #sendNotices(channel: Channel): Promise<void> {
    if (!this.#mark) return;
    this.#sendsInFlight += 1;
    await sendNotices({ sync: this.#sync, mark: this.#mark, channel }).catch(() => {});
    this.#sendsInFlight -= 1;
  }

  async #recover(error: unknown): Promise<void> {
    if (!(error instanceof ActivityFailure)) throw error;
    this.#isSound = false;
    const { cause } = error;
    // A time-out or a shutdown: the worker is gone, and any other can take over at once.
    if (!(cause instanceof ApplicationFailure) || cause.type === 'worker_stopping') return;
    if (cause.nonRetryable && !this.#mark) throw cause;
    const { since = Date.now(), alerted = false, told = [] } = this.#obstacle ?? {};
    const obstacle = { code: cause.type ?? 'error', message: cause.message, since };
    this.#obstacle = { ...obstacle, alerted, told };
    if (!alerted)
      this.#obstacle = {
        ...this.#obstacle,
        ...(await sendAlert({ sync: this.#sync, obstacle, told }).catch(() => ({}))),
      };
    const wanted = this.#wanted;
    await condition(() => this.#wanted !== wanted, Math.min(500 + (Date.now() - since) / 2, LONGEST_PAUSE_MS));
  }

  #continueAsNew(): Promise<never> {
    return continueAsNew<typeof syncWorkflow>({
      sync: this.#sync,
      all: this.#all,
      wanted: this.#wanted,
      mark: this.#mark,
      startedAt: this.#startedAt,
      filesStarted: this.#filesStarted,
      obstacle: this.#obstacle,
    });
  }
}
