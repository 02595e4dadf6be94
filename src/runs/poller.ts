import { randomUUID } from 'node:crypto';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { Channel } from '../notify/channel.ts';
import { claimChannels } from '../notify/outbox.ts';
import { backoff, sleep } from '../waiting.ts';
import type { SyncContext } from './context.ts';
import { type Loading, loadingRuns, type Offer, offerRuns, passTurns } from './dispatch.ts';
import { reviewSilence, reviewWaits } from './incidents.ts';
import { deleteMessages, receiveEvents } from './intake.ts';
import { isListingDue, listPage } from './listing.ts';
import { queueNextQuery } from './query-runs.ts';
import { bindingOf, type LedgerMark, recordOf, requireBinding } from './registration.ts';
import { Standby } from './standby.ts';
import { isPassing, Trouble } from './trouble.ts';

/** What the sync's workflow knows. A poll also returns when that has become out of date. */
export interface PollRequest {
  readonly mark: LedgerMark;
  /** The lasting waits, for the workflow's status query. */
  readonly waitingFor: readonly string[];
  /** When its schedule ends. */
  readonly endsAt?: number;
}

/** What the sync's workflow is to do next. */
export interface Work extends PollRequest {
  readonly offers: readonly Offer[];
  readonly loading: readonly Loading[];
  /** Those with notices to send. */
  readonly channels: readonly Channel[];
  /** The schedule has ended, and its last run too. */
  readonly hasEnded?: boolean;
}

// Each receive is billed: this makes 5 million a month.
const RECEIVE_EVERY_MS = 500;
const LOOK_EVERY_MS = 200;
// News that asks for no action waits for company, since each return costs history.
const NEWS_LAG_MS = 3000;
// Well inside the activity's time limit.
const LONGEST_POLL_MS = 3_600_000;

/** A call to the source that is made again and again, less often while it fails. */
class Errand {
  readonly #trouble: Trouble;
  dueAt = 0;
  #failures = 0;

  constructor(trouble: Trouble) {
    this.#trouble = trouble;
  }

  async run(work: () => Promise<void>): Promise<void> {
    if (Date.now() < this.dueAt) return;
    try {
      await work();
      this.#failures = 0;
      this.#trouble.report(undefined);
    } catch (error) {
      if (!isPassing(error)) throw error;
      this.#trouble.report(error);
      this.dueAt = Date.now() + backoff(++this.#failures);
    }
  }
}

/** Watches one sync's queue, folder and ledger. */
export class Poller {
  readonly standby: Standby;
  readonly #context: SyncContext;
  readonly #receiving: Errand;
  readonly #listing: Errand;
  #bell = new AbortController();
  /** The poll that has just returned, while what it knew of the queue is still fresh. */
  #lastPoll: { readonly token: string; readonly freshUntil: number } | undefined;

  constructor(context: SyncContext) {
    this.#context = context;
    this.standby = new Standby(context);
    this.#receiving = new Errand(new Trouble(context, 'queue'));
    this.#listing = new Errand(new Trouble(context, 'listing'));
  }

  /** A run has ended in this process, so another may be able to start. */
  wake(): void {
    this.#bell.abort();
    // If it fails, the next poll gives the turn.
    if (this.#lastPoll && Date.now() < this.#lastPoll.freshUntil)
      passTurns(this.#context, this.#lastPoll.token, this.standby).catch(() => {});
  }

  /** Returns when there is work, or when a newer poll has taken over. */
  async poll(
    { mark, waitingFor: known, endsAt = Number.POSITIVE_INFINITY }: PollRequest,
    signal: AbortSignal,
  ): Promise<Work> {
    const { ledger, sync } = this.#context;
    const token = randomUUID();
    const startedAt = Date.now();
    this.#lastPoll = undefined;
    await recordOf(ledger, sync.name, mark);
    await ledger.syncs.update(sync.name, { poller: token });
    for (;;) {
      signal.throwIfAborted();
      this.#bell = new AbortController();
      const record = (await recordOf(ledger, sync.name, mark)) as SyncRecord;
      const present = { ledger: ledger.id, revision: record.revision };
      if (record.poller !== token) return { offers: [], loading: [], channels: [], mark: present, waitingFor: known };
      const isCaughtUp = record.state !== 'active' || (await this.#findFiles(record, signal));
      // An ordered sync must see the whole backlog before it can know which file is the oldest.
      const mayStart = record.state === 'active' && (isCaughtUp || !sync.ordered);
      const { offers, isBusy } = mayStart
        ? await offerRuns(this.#context, record, this.standby)
        : { offers: [], isBusy: !isCaughtUp };
      const waitingFor = await reviewWaits(ledger, sync, isBusy);
      if (isCaughtUp) await reviewSilence(ledger, sync, record);
      const channels = await claimChannels(ledger, record);
      const isNews = present.revision > mark.revision || waitingFor.join() !== known.join();
      const isOver = Date.now() - startedAt > (isNews ? NEWS_LAG_MS : LONGEST_POLL_MS);
      const hasEnded = record.state === 'active' && Date.now() > endsAt && !isBusy && !isListingDue(record);
      if (offers.length > 0 || channels.length > 0 || isOver || hasEnded) {
        const loading = await loadingRuns(this.#context);
        if (mayStart) this.#lastPoll = { token, freshUntil: Date.now() + RECEIVE_EVERY_MS };
        if (this.#bell.signal.aborted) this.wake();
        return { offers, loading, channels, mark: present, waitingFor, hasEnded };
      }
      if (isCaughtUp) await sleep(isBusy ? LOOK_EVERY_MS : RECEIVE_EVERY_MS, this.#bell.signal);
    }
  }

  /** Takes one step through the queue and one through the folder. Says whether both are exhausted. */
  async #findFiles(record: SyncRecord, signal: AbortSignal): Promise<boolean> {
    requireBinding(record, bindingOf(this.#context));
    const { source } = this.#context;
    if (source.kind === 'query')
      return !isListingDue(record) || !(await queueNextQuery({ ...this.#context, source }, record));
    let isCaughtUp = true;
    await this.#receiving.run(async () => {
      if (!source.queue) return;
      if (await receiveEvents(this.#context, source.queue, record, signal)) isCaughtUp = false;
      else this.#receiving.dueAt = Date.now() + RECEIVE_EVERY_MS - LOOK_EVERY_MS;
      await deleteMessages(this.#context, signal);
    });
    if (!isListingDue(record)) return isCaughtUp;
    await this.#listing.run(async () => {
      await listPage({ ...this.#context, source }, record, signal);
      isCaughtUp = false;
    });
    return isCaughtUp;
  }
}
