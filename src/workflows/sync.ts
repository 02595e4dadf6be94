import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  setCurrentDetails,
  setDefaultSignalHandler,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { SyncState } from '../ledger/tables.ts';
import { CHANNELS, type Channel } from '../notify/channel.ts';
import type { Loading, Offer } from '../runs/dispatch.ts';
import type { LedgerMark } from '../runs/registration.ts';
import { SIGNALS, STATUS_QUERY, type SyncInput, type SyncWorkflowStatus, syncWorkflowId } from './contract.ts';
import { detailsOf, type Snapshot } from './details.ts';
import { startFile } from './file.ts';
import { Obstacles } from './obstacles.ts';
import { enterState, pollQueue, sendNotices } from './policies.ts';
import { searchAttributes } from './search-attributes.ts';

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
  const signals = new Map(Object.entries(SIGNALS));
  // Signals that came before this code ran reach a default handler in their order, and named ones by name.
  setDefaultSignalHandler((signal) => {
    const state = signals.get(signal);
    if (state) loop.want(state);
  });
  for (const [signal, state] of signals) setHandler(defineSignal(signal), () => loop.want(state));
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
  readonly #obstacles: Obstacles;
  #isSearchable = false;
  #shown: Snapshot = { at: 0, loading: [] };
  #polling: CancellationScope | undefined;
  #sendsInFlight = 0;

  constructor({ sync, all, wanted = 'active', state, mark, startedAt, filesStarted = 0, incident }: SyncInput) {
    this.#sync = sync;
    this.#startedAt = startedAt ?? workflowInfo().startTime.getTime();
    this.#all = all;
    this.#wanted = wanted;
    this.#mark = mark;
    this.#filesStarted = filesStarted;
    this.#state = state;
    this.#obstacles = new Obstacles(sync, incident);
  }

  get status(): SyncWorkflowStatus {
    const obstacle = this.#obstacles.present;
    return {
      sync: this.#sync,
      state: this.#state ?? 'starting',
      filesStarted: this.#filesStarted,
      waitingFor: obstacle ? [obstacle.message] : this.#waitingFor,
      obstacle,
      mark: this.#mark ?? null,
    };
  }

  want(state: SyncState): void {
    // Only `resume` takes back a `stop`, as when `start` follows it before a worker has seen either.
    if (this.#wanted === 'stopped' && state === 'paused') return;
    this.#wanted = state;
    // Entering the same state again picks up an edited schedule.
    this.#isSound = false;
    this.#polling?.cancel();
  }

  async run(): Promise<SyncWorkflowStatus> {
    while (this.#state !== 'stopped' || !this.#isSound) {
      if (workflowInfo().continueAsNewSuggested && this.#sendsInFlight === 0) await this.#continueAsNew();
      try {
        await (this.#isSound ? this.#poll() : this.#enter(this.#wanted));
      } catch (error) {
        if (!isCancellation(error)) await this.#recover(error);
      }
    }
    return this.status;
  }

  async #enter(state: SyncState): Promise<void> {
    this.#isSound = true;
    const entered = await enterState.executeWithOptions({ ...this.#obstacles.detour, summary: `Become ${state}` }, [
      { sync: this.#sync, state, mark: this.#mark, startedAt: this.#startedAt, all: this.#all },
    ]);
    this.#mark = entered.mark;
    this.#endsAt = entered.endsAt;
    this.#state = state;
    this.#isSearchable = entered.isSearchable;
    this.#obstacles.pass();
    this.#waitingFor = [];
    this.#show([]);
    if (this.#isSearchable) upsertSearchAttributes(searchAttributes({ sync: this.#sync, status: state }));
    if (state === 'active') await this.#obstacles.sendAllClear();
    if (state !== 'stopped') return;
    await condition(() => this.#sendsInFlight === 0);
    await Promise.all(CHANNELS.map((channel) => this.#sendNotices(channel)));
  }

  async #poll(): Promise<void> {
    const mark = this.#mark;
    // Paused before it had begun.
    if (!mark) return condition(() => !this.#isSound);
    this.#polling = new CancellationScope();
    const work = await this.#polling.run(() =>
      pollQueue.executeWithOptions(this.#obstacles.detour, [
        { sync: this.#sync, mark, waitingFor: this.#waitingFor, endsAt: this.#endsAt },
      ]),
    );
    this.#mark = work.mark;
    this.#waitingFor = work.waitingFor;
    if (work.hasEnded && this.#isSound) this.want('stopped');
    for (const channel of work.channels) void this.#sendNotices(channel);
    await Promise.all(work.offers.map((offer) => this.#startFile(offer, mark.ledger)));
    this.#show(work.loading);
  }

  #show(loading: readonly Loading[]): void {
    const now = { at: Date.now(), loading };
    setCurrentDetails(detailsOf(this.status, now, this.#shown));
    this.#shown = now;
  }

  async #startFile({ wasQueued, ...offer }: Offer, ledger: string): Promise<void> {
    const input = { sync: this.#sync, ...offer, ledger, isSearchable: this.#isSearchable };
    if (await startFile(input, wasQueued)) this.#filesStarted += 1;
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
    const wanted = this.#wanted;
    const pause = this.#obstacles.meet({ code: cause.type ?? 'error', message: cause.message });
    this.#show([]);
    await this.#obstacles.alert();
    await condition(() => this.#wanted !== wanted, pause, { summary: 'Pause before the next try' });
  }

  #continueAsNew(): Promise<never> {
    return continueAsNew<typeof syncWorkflow>({
      sync: this.#sync,
      all: this.#all,
      wanted: this.#wanted,
      state: this.#state,
      mark: this.#mark,
      startedAt: this.#startedAt,
      filesStarted: this.#filesStarted,
      incident: this.#obstacles.incident,
    });
  }
}
