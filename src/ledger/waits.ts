import type { Selectable } from 'kysely';
import type { Problem } from '../fault.ts';
import type { Channel } from '../notify/channel.ts';
import { Store } from './store.ts';
import type { Tables } from './tables.ts';

/** What a sync can be waiting for. */
export type Part = 'queue' | 'listing' | 'file' | 'plan' | 'destination' | 'worker' | 'temporal' | Channel;

/** The parts that only a run in flight can be waiting for. */
export const RUN_PARTS: readonly string[] = ['file', 'plan', 'destination', 'worker'] satisfies Part[];

export type Wait = Selectable<Tables['waits']>;

/** Why each sync is waiting. A wait lasts from the first failure to the next success, and is one incident. */
export class WaitStore extends Store {
  async note(sync: string, part: Part, { code, message }: Problem, isUrgent = false, run?: string): Promise<void> {
    const cause = { code, message, runId: run ?? null };
    await this.db
      .insertInto('waits')
      .values({ sync, part, ...cause, since: Date.now(), urgent: Number(isUrgent) })
      .onConflict((conflict) =>
        conflict.columns(['sync', 'part']).doUpdateSet({ ...cause, ...(isUrgent && { urgent: 1 }) }),
      )
      .execute();
  }

  /** With a run, only its own: that one file gets through does not mean that another does. */
  async clear(sync: string, parts: readonly string[], run?: string): Promise<void> {
    const waits = this.db.deleteFrom('waits').where('sync', '=', sync).where('part', 'in', parts);
    await (run === undefined ? waits : waits.where('runId', '=', run)).execute();
  }

  of(sync: string): Promise<Wait[]> {
    return this.db.selectFrom('waits').selectAll().where('sync', '=', sync).orderBy('since').execute();
  }

  /** Says whether this call was the first to do so. */
  async markAlerted({ sync, part }: Wait): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable('waits')
      .set({ alerted: 1 })
      .where('sync', '=', sync)
      .where('part', '=', part)
      .where('alerted', '=', 0)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }
}
