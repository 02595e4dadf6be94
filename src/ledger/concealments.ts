import { Store } from './store.ts';

/** The rule of a dropped field. A masked one's names its salt. */
export const DROP = 'drop';

/** By column. */
export type Concealments = ReadonlyMap<string, string>;

/** The fields that any config has masked or dropped, so that no worker with another config sends them. */
export class ConcealmentStore extends Store {
  async of(sync: string): Promise<Concealments> {
    const rows = await this.db.selectFrom('concealments').selectAll().where('sync', '=', sync).execute();
    return new Map(rows.map(({ field, rule }) => [field, rule]));
  }

  /** A field's rule changes only to the stricter one, which is to drop it. */
  async add(sync: string, concealments: Concealments): Promise<void> {
    for (const [field, rule] of concealments) {
      await this.db
        .insertInto('concealments')
        .values({ sync, field, rule })
        .onConflict((conflict) =>
          rule === DROP ? conflict.columns(['sync', 'field']).doUpdateSet({ rule }) : conflict.doNothing(),
        )
        .execute();
    }
  }

  async clear(sync: string): Promise<void> {
    await this.db.deleteFrom('concealments').where('sync', '=', sync).execute();
  }
}
