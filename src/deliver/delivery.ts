import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { PreparedChunk } from '../prepare/prepared.ts';
import { Batcher } from './batcher.ts';
import type { DeliveryJob } from './job.ts';
import { KeyOrder } from './key-order.ts';
import type { Pending } from './pending.ts';
import { Sender } from './sender.ts';
import type { Sieve, Sifted } from './sieve.ts';
import { Tracker } from './tracker.ts';
import type { Limits } from './writer.ts';

const CHUNKS_PER_WINDOW = 5;
const MOST_CHUNK_ROWS = 5000;
const CHUNKS_AHEAD = 4;
// Keeps the counts fresh, and a crash's repeats few, while a slow destination admits no new chunk.
const CHECKPOINT_EVERY_MS = 1000;

export function chunkRowsFor(resendWindow: number, { chunkRows }: Limits): number {
  return Math.min(chunkRows ?? Math.min(Math.ceil(resendWindow / CHUNKS_PER_WINDOW), MOST_CHUNK_ROWS), resendWindow);
}

/**
 * Sends a feed's rows, and stores the progress before each chunk goes out and once more at the end.
 * If the feed fails, the rows before the failure are still delivered, and then its error is thrown.
 */
export function deliver(job: DeliveryJob): Promise<'finished' | 'halted'> {
  return new Delivery(job).run();
}

class Delivery {
  readonly #job: DeliveryJob;
  readonly #tracker: Tracker;
  readonly #order = new KeyOrder();
  readonly #batcher: Batcher;
  readonly #sender: Sender;
  readonly #stop = new AbortController();
  readonly #halt: AbortSignal;
  #inFlight = 0;
  /** The records that wait for the sieve, while it is at work. */
  #unsifted: Pending[] | undefined;
  /** The chunk that waits to be admitted, or that none will come. */
  #upcoming: PreparedChunk | 'none' | undefined;
  #crash: { error: unknown } | undefined;
  #saved: Promise<void> = Promise.resolve();
  #nextSave: Promise<void> | undefined;
  #changedSinceSave = false;
  #wake: (() => void) | undefined;

  constructor(job: DeliveryJob) {
    this.#job = job;
    this.#halt = AbortSignal.any([job.permit.halt, this.#stop.signal]);
    setMaxListeners(0, this.#halt, job.permit.lost);
    this.#tracker = new Tracker(job.progress, job.writer.committed);
    this.#batcher = new Batcher(job.writer.limits);
    this.#sender = new Sender(job, this.#tracker, this.#halt, () => this.#checkpoint());
  }

  async run(): Promise<'finished' | 'halted'> {
    const wake = (): void => this.#wake?.();
    this.#halt.addEventListener('abort', wake);
    const timer = setInterval(() => {
      if (this.#changedSinceSave) this.#checkpoint().catch((error: unknown) => this.#abandon(error));
    }, CHECKPOINT_EVERY_MS);
    const [reading] = await Promise.allSettled([this.#admitAll()]);
    this.#upcoming = 'none';
    await this.#until(() => this.#isIdle);
    const wasHalted = this.#halt.aborted;
    clearInterval(timer);
    this.#halt.removeEventListener('abort', wake);
    await this.#saved;
    // After a crash the open rows stay in doubt, because their replies may not have been counted.
    await this.#save(this.#crash !== undefined);
    if (this.#crash) throw this.#crash.error;
    if (wasHalted) return 'halted';
    if (reading.status === 'rejected') throw reading.reason;
    return 'finished';
  }

  async #admitAll(): Promise<void> {
    const ask = (): Promise<PreparedChunk | undefined> => {
      const chunk = this.#job.feed.next(this.#tracker.settledThrough);
      chunk.catch(() => {}); // It is awaited in its turn, unless the run ends first.
      return chunk;
    };
    const coming = Array.from({ length: CHUNKS_AHEAD }, ask);
    for (let chunk = await coming.shift(); chunk; chunk = await coming.shift()) {
      coming.push(ask());
      await this.#makeRoom(chunk);
      if (this.#halt.aborted) return;
      await this.#admit(chunk).catch((error: unknown) => this.#abandon(error));
    }
  }

  /** Admitted rows are in doubt after a crash, so a chunk is admitted only when the requests are about to need it. */
  async #makeRoom(chunk: PreparedChunk): Promise<void> {
    const { resendWindow, writer } = this.#job;
    const isNeeded = (): boolean =>
      this.#inFlight < writer.limits.concurrency || this.#batcher.readyRows < chunk.rows.length;
    this.#upcoming = chunk;
    await this.#until(() => this.#halt.aborted || (this.#tracker.hasRoomFor(chunk, resendWindow) && isNeeded()));
    this.#upcoming = undefined;
  }

  async #admit(chunk: PreparedChunk): Promise<void> {
    const { records, inDoubt } = this.#tracker.admit(chunk);
    const setAside = new Set((await this.#sender.doubt(inDoubt)) === 'rejected' ? inDoubt : []);
    this.#stopIfTooManyRejected();
    await this.#checkpoint();
    this.#dispatch(this.#order.add(setAside.size === 0 ? records : records.filter((record) => !setAside.has(record))));
    this.#pump();
  }

  /** Takes records whose turn has come. */
  #dispatch(records: Pending[]): void {
    const { sieve } = this.#job;
    if (!sieve) this.#batcher.add(records);
    else if (this.#unsifted) this.#unsifted.push(...records);
    else if (records.length > 0) void this.#siftAll(sieve, records);
  }

  async #siftAll(sieve: Sieve, waiting: Pending[]): Promise<void> {
    this.#unsifted = waiting;
    try {
      while (waiting.length > 0 && !this.#halt.aborted) {
        const records = waiting.splice(0, MOST_CHUNK_ROWS);
        this.#applySifting(records, await sieve.sift(records));
        this.#pump();
        this.#wake?.();
        // SQLite answers without ever letting the event loop turn.
        await setImmediate();
      }
    } catch (error) {
      this.#abandon(error);
    }
    this.#unsifted = undefined;
    this.#pump();
    this.#wake?.();
  }

  #applySifting(records: readonly Pending[], results: readonly Sifted[]): void {
    const changed: Pending[] = [];
    const unchanged: Pending[] = [];
    records.forEach((record, index) => {
      const { body, sent, saved } = results[index] as Sifted;
      record.points = { sent, saved };
      if (body && body !== record) Object.assign(record, body);
      (body === undefined ? unchanged : changed).push(record);
    });
    this.#batcher.add(changed);
    this.#tracker.deliver(unchanged, 'unchanged');
    this.#changedSinceSave = true;
    this.#dispatch(this.#order.release(unchanged));
  }

  get #isIdle(): boolean {
    return this.#inFlight === 0 && !this.#unsifted;
  }

  #pump(): void {
    while (!this.#halt.aborted && this.#inFlight < this.#job.writer.limits.concurrency) {
      const batch = this.#batcher.take(this.#flushThrough());
      if (!batch) return;
      this.#inFlight += 1;
      void this.#send(batch);
    }
  }

  /** Short batches waste the rate budget, so they go only where nothing else would move the run on. */
  #flushThrough(): number {
    if (this.#unsifted) return 0;
    if (this.#upcoming === 'none') return Number.POSITIVE_INFINITY;
    if (!this.#upcoming || this.#tracker.hasRoomFor(this.#upcoming, this.#job.resendWindow)) return 0;
    return this.#inFlight === 0 ? Number.POSITIVE_INFINITY : this.#tracker.oldestOpenRow;
  }

  async #send(batch: readonly Pending[]): Promise<void> {
    await this.#sender.send(batch).catch((error: unknown) => this.#abandon(error));
    this.#inFlight -= 1;
    this.#changedSinceSave = true;
    this.#dispatch(this.#order.release(batch));
    this.#stopIfTooManyRejected();
    this.#pump();
    this.#wake?.();
  }

  /** Resolves once the state at this call is stored. Callers that come during a save share the next one. */
  #checkpoint(): Promise<void> {
    this.#nextSave ??= this.#saved.then(() => {
      this.#nextSave = undefined;
      this.#changedSinceSave = false;
      return this.#save(true);
    });
    this.#saved = this.#nextSave;
    return this.#nextSave;
  }

  async #save(isSending: boolean): Promise<void> {
    const checkpoint = this.#tracker.checkpoint(isSending);
    await this.#job.sieve?.flush(!isSending);
    await this.#job.save(checkpoint);
  }

  async #until(isMet: () => boolean): Promise<void> {
    this.#pump();
    while (!isMet()) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  #stopIfTooManyRejected(): void {
    if (this.#tracker.counts.rejected > this.#job.maxRejected) this.#stop.abort();
  }

  #abandon(error: unknown): void {
    this.#crash ??= { error };
    this.#stop.abort();
  }
}
