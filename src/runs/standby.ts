import type { Run } from '../ledger/runs.ts';
import { sleep } from '../waiting.ts';
import type { SyncContext } from './context.ts';
import { contendersOf } from './dispatch.ts';

// For a turn that a poll on another worker gives.
const LOOK_EVERY_MS = 200;
const REPEAT_EVERY_MS = 10_000;

/** The runs of one sync whose workflows were started ahead, and wait on this worker for their turn. */
export class Standby {
  readonly #context: SyncContext;
  readonly #bells = new Map<string, AbortController>();

  constructor(context: SyncContext) {
    this.#context = context;
  }

  wake(ids: readonly string[]): void {
    for (const id of ids) this.#bells.get(id)?.abort();
  }

  /** Returns the run once it is not queued any more, or once its turn is no longer near. */
  async awaitTurn({ id, sync }: Run, cancelled: AbortSignal): Promise<Run | undefined> {
    const { runs, syncs, leases } = this.#context.ledger;
    try {
      for (let repeatAt = Date.now() + REPEAT_EVERY_MS; ; cancelled.throwIfAborted()) {
        const bell = new AbortController();
        this.#bells.set(id, bell);
        const run = await runs.get(id);
        if (run?.status !== 'queued' || run.offeredAt === 0) return run;
        const contenders = await contendersOf(this.#context);
        // Older files may have come since. It would then keep a slot from those that stand by for them.
        const isNear =
          contenders.some((other) => other.id === id) && contenders.every(({ status }) => status !== 'held');
        const isStuck = !isNear || (await syncs.get(sync))?.state !== 'active';
        if (isStuck && (await runs.update(id, { offeredAt: 0 }, { statuses: ['queued'] }))) return run;
        if (Date.now() > repeatAt) {
          await leases.standBy([id]);
          repeatAt = Date.now() + REPEAT_EVERY_MS;
        }
        await sleep(LOOK_EVERY_MS, bell.signal);
      }
    } finally {
      this.#bells.delete(id);
    }
  }
}
