import { Fault, type Problem } from '../fault.ts';
import type { Part } from '../ledger/waits.ts';
import { backoff, sleep } from '../waiting.ts';
import type { SyncContext } from './context.ts';

const RENOTE_MS = 2000;

export function isPassing(error: unknown): error is Fault {
  return error instanceof Fault && error.kind === 'wait';
}

/** Keeps the ledger told of whether one part of a sync is waiting, and why. Reporting never holds up the work. */
export class Trouble {
  readonly #context: SyncContext;
  readonly #part: Part;
  readonly #run: string | undefined;
  /** `null` until the first report, because an earlier attempt may have left a wait behind. */
  #problem: Problem | undefined | null = null;
  #isUrgent = false;
  #notedAt = 0;
  #written: Promise<void> = Promise.resolve();

  constructor(context: SyncContext, part: Part, run?: string) {
    this.#context = context;
    this.#part = part;
    this.#run = run;
  }

  get message(): string | undefined {
    return this.#problem?.message;
  }

  /** An urgent wait is told of at once, without waiting for `notify.waitingFor`. */
  report(problem: Problem | undefined, isUrgent = false): void {
    const isSame = this.#problem !== null && this.#problem?.code === problem?.code && isUrgent === this.#isUrgent;
    if (isSame && (!problem || Date.now() - this.#notedAt < RENOTE_MS)) return;
    const { sync, ledger, log } = this.#context;
    if (problem && !isSame) log.warn({ part: this.#part, code: problem.code }, problem.message);
    this.#problem = problem;
    this.#isUrgent = isUrgent;
    this.#notedAt = Date.now();
    this.#written = this.#written
      .then(() =>
        problem
          ? ledger.waits.note(sync.name, this.#part, problem, isUrgent, this.#run)
          : ledger.waits.clear(sync.name, [this.#part], this.#run),
      )
      .catch(() => {
        this.#problem = null;
      });
  }

  /** Tries until it works, fails for good, or the signal is aborted. */
  async outlast<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    for (let failures = 1; ; failures++) {
      signal.throwIfAborted();
      try {
        const result = await work();
        this.report(undefined);
        return result;
      } catch (error) {
        signal.throwIfAborted();
        if (!isPassing(error)) throw error;
        this.report(error);
        await sleep(backoff(failures), signal);
      }
    }
  }
}
