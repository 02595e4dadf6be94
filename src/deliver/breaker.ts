import { Fault } from '../fault.ts';
import { backoff, sleep } from '../waiting.ts';
import type { DeliveryJob } from './job.ts';
import { LONG_HOLD_MS } from './pacer.ts';

type Report = DeliveryJob['report'];

// So many failures in a row are everyday noise.
const RETRIES = 2;
const LOOK_EVERY_MS = 100;
const SHARED_HOLD = new Fault(
  'wait',
  'rate_limited',
  "The destination's rate limit, which all syncs to it share, is used up. Sending goes on when it resets.",
);

/** Notices that a destination is down, lets one request at a time try it, and says why the run waits. */
export class Breaker {
  readonly #report: Report;
  readonly #retries: number;
  readonly #alertsAtOnce: boolean;
  /** Failures of each batch that is being retried. */
  readonly #failures = new Map<object, number>();
  #streak = 0;
  #probes = 0;
  #nextProbeAt = 0;
  #heldUntil = 0;

  constructor(report: Report, retries: number | undefined) {
    this.#report = report;
    this.#retries = retries ?? RETRIES;
    this.#alertsAtOnce = retries !== undefined;
  }

  /** Waits until this batch may be sent. */
  async admit(batch: object, signal: AbortSignal): Promise<void> {
    const failures = this.#failures.get(batch);
    if (failures) await sleep(backoff(failures), signal);
    while (!signal.aborted && Date.now() < Math.max(this.#heldUntil, this.#isDown ? this.#nextProbeAt : 0)) {
      await sleep(LOOK_EVERY_MS, signal);
    }
    if (this.#isDown) this.#nextProbeAt = Date.now() + backoff(++this.#probes);
  }

  hold(until: number): void {
    this.#heldUntil = Math.max(this.#heldUntil, until);
  }

  /** The budget is held because of a reply to some other run. */
  heldByOthers(): void {
    this.#report(SHARED_HOLD);
  }

  failed(batch: object, fault: Fault): void {
    const isHeld = this.#heldUntil > Date.now();
    if (isHeld && fault.code === 'rate_limited') {
      if (this.#heldUntil - Date.now() > LONG_HOLD_MS) this.#report(fault);
      return;
    }
    this.#failures.set(batch, (this.#failures.get(batch) ?? 0) + 1);
    this.#streak += 1;
    if (this.#isDown || this.#isStuck) this.#report(fault, this.#alertsAtOnce && this.#isStuck);
  }

  answered(batch: object): void {
    this.forget(batch);
    this.#streak = 0;
    this.#probes = 0;
    if (!this.#isStuck && this.#heldUntil <= Date.now()) this.#report(undefined);
  }

  forget(batch: object): void {
    this.#failures.delete(batch);
  }

  get #isDown(): boolean {
    return this.#streak > this.#retries;
  }

  get #isStuck(): boolean {
    return this.#failures.values().some((failures) => failures > this.#retries);
  }
}
