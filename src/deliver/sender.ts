import type { Problem } from '../fault.ts';
import { Breaker } from './breaker.ts';
import type { DeliveryJob } from './job.ts';
import type { Pending } from './pending.ts';
import type { Tracker } from './tracker.ts';
import type { Reply } from './writer.ts';

const IN_DOUBT: Problem = {
  code: 'in_doubt',
  message:
    'The row may or may not have arrived: no answer to it was recorded. Look it up in the destination, and replay it if it is missing.',
};

/** Takes batches to their end: every record settled, however many requests that needs. */
export class Sender {
  readonly #job: DeliveryJob;
  readonly #tracker: Tracker;
  readonly #halt: AbortSignal;
  readonly #checkpoint: () => Promise<void>;
  readonly #breaker: Breaker;

  constructor(job: DeliveryJob, tracker: Tracker, halt: AbortSignal, checkpoint: () => Promise<void>) {
    this.#job = job;
    this.#tracker = tracker;
    this.#halt = halt;
    this.#checkpoint = checkpoint;
    this.#breaker = new Breaker(job.report, job.writer.limits.retries);
  }

  /** Leaves records unsettled only when halted. */
  async send(batch: readonly Pending[]): Promise<void> {
    for (let reply = await this.#request(batch); reply; reply = await this.#request(batch)) {
      if (reply.kind === 'judged' || reply.kind === 'refused') {
        this.#breaker.answered(batch);
        return reply.kind === 'judged' ? this.#applyJudgement(batch, reply) : this.#isolate(batch, reply.problem);
      }
      this.#breaker.failed(batch, reply.fault);
      if (reply.kind === 'retry') continue;
      if ((await this.doubt(batch)) === 'rejected') return this.#breaker.forget(batch);
      // The count must be safe before the repeat is made, or a crash would leave it too low.
      await this.#checkpoint();
    }
  }

  /** Accounts for records that may have arrived. */
  async doubt(records: readonly Pending[]): Promise<'rejected' | 'resend'> {
    this.#job.sieve?.doubt(records);
    if (this.#job.onDoubt === 'resend') {
      this.#tracker.counts.resent += records.length;
      return 'resend';
    }
    await this.#reject(records.map((record) => [record, IN_DOUBT]));
    return 'rejected';
  }

  async #request(batch: readonly Pending[]): Promise<Reply | undefined> {
    const { writer, pacer, permit } = this.#job;
    const { group } = batch[0] as Pending;
    const budget = writer.budget(group);
    await this.#breaker.admit(batch, this.#halt);
    if (budget && !this.#halt.aborted) await pacer.turn(budget, this.#halt, () => this.#breaker.heldByOthers());
    await permit.held();
    if (this.#halt.aborted) return undefined;
    const rows = batch.map(({ row }) => row);
    const reply = await writer.write({ group, bodies: batch, rows }, permit.lost);
    if (reply.tracking) this.#tracker.track(rows[0] as number, reply.tracking);
    if (reply.holdUntil !== undefined) {
      this.#breaker.hold(reply.holdUntil);
      if (budget) await pacer.hold(budget, reply.holdUntil);
    }
    return reply;
  }

  async #applyJudgement(batch: readonly Pending[], { rejected, others }: Reply & { kind: 'judged' }): Promise<void> {
    const rest = rejected.size === 0 ? batch : batch.filter((_, index) => !rejected.has(index));
    if (others === 'delivered') {
      this.#job.sieve?.settle(rest, true);
      this.#tracker.deliver(rest);
    }
    await this.#reject([...rejected].map(([index, problem]) => [batch[index] as Pending, problem]));
    if (others === 'retry' && rest.length > 0) await this.send(rest);
  }

  async #isolate(batch: readonly Pending[], problem: Problem): Promise<void> {
    if (batch.length === 1) return this.#reject([[batch[0] as Pending, problem]]);
    const half = batch.length >>> 1;
    await this.send(batch.slice(0, half));
    await this.send(batch.slice(half));
  }

  async #reject(refused: readonly (readonly [Pending, Problem])[]): Promise<void> {
    if (refused.length === 0) return;
    const rejects = await this.#job.feed.describe(
      refused.map(([{ row }, { code, message }]) => ({ row, code, message })),
    );
    const records = refused.map(([record]) => record);
    this.#job.sieve?.settle(records, false);
    this.#tracker.reject(records, rejects);
  }
}
