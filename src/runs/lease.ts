import { randomUUID } from 'node:crypto';
import type { Permit } from '../deliver/job.ts';
import { Fault } from '../fault.ts';
import { type Ledger, ledgerFault } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import { sleep } from '../waiting.ts';

const LEASE_MS = 15_000;
// Sending stops this long before another attempt can take over.
const MARGIN_MS = 3000;
// Also how soon a pause or a dismissal is noticed.
const RENEW_EVERY_MS = 1000;
const LOOK_EVERY_MS = 250;

/** One attempt's sole right to a run. Every write checks it, so a stale attempt can change nothing. */
export class Lease implements Permit {
  /** As it was when the lease began. */
  readonly run: Run;
  readonly halt: AbortSignal;
  /** Why the ledger keeps this attempt waiting, if it does. */
  trouble: Fault | undefined;
  readonly #ledger: Ledger;
  readonly #owner: string;
  readonly #cancelled: AbortSignal;
  readonly #recalled = new AbortController();
  readonly #lost = new AbortController();
  readonly #ended = new AbortController();
  #safeUntil: number;

  private constructor(ledger: Ledger, run: Run, askedAt: number, cancelled: AbortSignal) {
    this.#ledger = ledger;
    this.run = run;
    this.#owner = run.leaseOwner as string;
    this.#safeUntil = askedAt + LEASE_MS - MARGIN_MS;
    this.#cancelled = cancelled;
    this.halt = AbortSignal.any([cancelled, this.#recalled.signal, this.#lost.signal]);
    void this.#keepRenewing();
  }

  /** Waits for an earlier attempt's lease to run out. `undefined` if the run is not running any more. */
  static async acquire(ledger: Ledger, id: string, cancelled: AbortSignal): Promise<Lease | undefined> {
    const owner = randomUUID();
    for (;;) {
      cancelled.throwIfAborted();
      const askedAt = performance.now();
      const run = await ledger.leases.acquire(id, owner, LEASE_MS);
      if (run) return new Lease(ledger, run, askedAt, cancelled);
      if ((await ledger.runs.get(id))?.status !== 'running') return undefined;
      await sleep(LOOK_EVERY_MS, cancelled);
    }
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Whether the halt was meant for the run, and not only for this attempt. */
  get isRecalled(): boolean {
    return this.#recalled.signal.aborted;
  }

  /** The sync was paused or stopped, or the run dismissed. */
  recall(): void {
    this.#recalled.abort();
  }

  async held(): Promise<void> {
    while (performance.now() > this.#safeUntil && !this.halt.aborted) await sleep(LOOK_EVERY_MS, this.halt);
  }

  /** Runs `work` in a transaction that also renews the lease, waiting out a ledger outage. It may run more than once. */
  async write<T>(work: (ledger: Ledger) => Promise<T>, { changesHistory = false } = {}): Promise<T> {
    const fenced = async (ledger: Ledger): Promise<T> => {
      const status = await ledger.leases.renew(this.run.id, this.#owner, LEASE_MS);
      if (status === undefined)
        this.#lost.abort(new Fault('wait', 'lease_lost', 'Another attempt has taken over the run.'));
      if (status === 'dismissed') this.recall();
      this.lost.throwIfAborted();
      return work(ledger);
    };
    for (;;) {
      const askedAt = performance.now();
      try {
        const result = await (changesHistory
          ? this.#ledger.changeHistory(this.run.sync, fenced)
          : this.#ledger.transaction(fenced));
        this.#safeUntil = askedAt + LEASE_MS - MARGIN_MS;
        this.trouble = undefined;
        return result;
      } catch (error) {
        this.lost.throwIfAborted();
        this.trouble = ledgerFault(error);
        if (this.#cancelled.aborted || this.#ended.signal.aborted) throw this.trouble;
        await sleep(RENEW_EVERY_MS, this.#cancelled);
      }
    }
  }

  /** Gives the lease back, as part of a `write`. */
  async release(ledger: Ledger): Promise<void> {
    await ledger.runs.update(this.run.id, { leaseOwner: null, leaseUntil: 0 });
  }

  /** Stops renewing. A lease that was not released runs out. */
  end(): void {
    this.#ended.abort();
  }

  async #keepRenewing(): Promise<void> {
    const ended = AbortSignal.any([this.#ended.signal, this.lost]);
    for (await sleep(RENEW_EVERY_MS, ended); !ended.aborted; await sleep(RENEW_EVERY_MS, ended)) {
      await this.write(async (ledger) => {
        if ((await ledger.syncs.get(this.run.sync))?.state !== 'active') this.recall();
      }).catch(() => {}); // A lost lease shows in `lost`, and an outage in `trouble`.
    }
  }
}
