import { type Insertable, type Selectable, sql, type Updateable } from 'kysely';
import { Store } from './store.ts';
import type { Tables } from './tables.ts';

export type SyncRecord = Selectable<Tables['syncs']>;

const TABLES_BY_SYNC = [
  'ignored',
  'runs',
  'versions',
  'messages',
  'waits',
  'notices',
  'told',
  'queries',
  'segments',
] as const;
const TABLES_BY_RUN = ['ranges', 'rejects', 'replays', 'tracking'] as const;

export class SyncStore extends Store {
  get(name: string): Promise<SyncRecord | undefined> {
    return this.db.selectFrom('syncs').selectAll().where('name', '=', name).executeTakeFirst();
  }

  all(): Promise<SyncRecord[]> {
    return this.db.selectFrom('syncs').selectAll().orderBy('name').execute();
  }

  /** Does nothing for a sync that has begun already. */
  async begin(sync: Insertable<Tables['syncs']>): Promise<void> {
    await this.db
      .insertInto('syncs')
      .values(sync)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  async update(name: string, changes: Updateable<Tables['syncs']>): Promise<void> {
    await this.db.updateTable('syncs').set(changes).where('name', '=', name).execute();
  }

  /** Keeps other transactions from changing which runs the sync has, until this one ends. */
  lock(name: string): Promise<SyncRecord> {
    return this.db
      .updateTable('syncs')
      .set({ revision: sql`revision` })
      .where('name', '=', name)
      .returningAll()
      .executeTakeFirstOrThrow();
  }

  /** Locks the sync, and counts a step of the sync's history. Temporal remembers the count, and so can tell an old backup. */
  async advance(name: string): Promise<void> {
    await this.db.updateTable('syncs').set({ revision: sql`revision + 1` }).where('name', '=', name).execute();
  }

  async countIgnored(sync: string, reason: string, count: number): Promise<void> {
    await this.db
      .insertInto('ignored')
      .values({ sync, reason, count })
      .onConflict((conflict) =>
        conflict.columns(['sync', 'reason']).doUpdateSet({ count: sql`ignored.count + ${count}` }),
      )
      .execute();
  }

  async ignored(sync: string): Promise<Record<string, number>> {
    const rows = await this.db.selectFrom('ignored').select(['reason', 'count']).where('sync', '=', sync).execute();
    return Object.fromEntries(rows.map(({ reason, count }) => [reason, count]));
  }

  async rename(from: string, to: string): Promise<void> {
    await this.update(from, { name: to });
    // The new name has its own, from the config that is being adopted.
    await this.db.deleteFrom('concealments').where('sync', '=', from).execute();
    for (const table of TABLES_BY_SYNC) {
      await this.db.updateTable(table).set({ sync: to }).where('sync', '=', from).execute();
    }
  }

  /** Removes the sync and all its history. */
  async erase(name: string): Promise<void> {
    const runs = this.db.selectFrom('runs').select('id').where('sync', '=', name);
    for (const table of TABLES_BY_RUN) await this.db.deleteFrom(table).where('runId', 'in', runs).execute();
    for (const table of TABLES_BY_SYNC) await this.db.deleteFrom(table).where('sync', '=', name).execute();
    await this.db.deleteFrom('syncs').where('name', '=', name).execute();
  }
}
