import type { Notice } from '../notify/notice.ts';
import { fileKeyOf, inPieces, newId, Store } from './store.ts';

/** The outbox. A notice is stored with the outcome that it tells of, so a crash can neither lose nor invent one. */
export class NoticeStore extends Store {
  async add(sync: string, notice: Notice): Promise<void> {
    await this.db
      .insertInto('notices')
      .values({ id: newId(), sync, content: JSON.stringify(notice) })
      .execute();
  }

  /** Says whether this is the first time that the sync has had this key. */
  async isNews(sync: string, key: string): Promise<boolean> {
    const { numInsertedOrUpdatedRows } = await this.db
      .insertInto('told')
      .values({ sync, key: fileKeyOf(key) })
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    return Number(numInsertedOrUpdatedRows) > 0;
  }

  async unsent(sync: string, limit: number): Promise<{ id: string; notice: Notice }[]> {
    const rows = await this.db
      .selectFrom('notices')
      .select(['id', 'content'])
      .where('sync', '=', sync)
      .where('sentAt', 'is', null)
      .limit(limit)
      .execute();
    return rows
      .sort((a, b) => a.id.localeCompare(b.id))
      .map(({ id, content }) => ({ id, notice: JSON.parse(content) }));
  }

  /** They went out together, in one email. */
  async markSent(ids: readonly string[]): Promise<void> {
    const sentAt = Date.now();
    for (const piece of inPieces(ids))
      await this.db.updateTable('notices').set({ sentAt }).where('id', 'in', piece).execute();
  }

  async countEmailsSince(sync: string, since: number): Promise<number> {
    const { count } = await this.db
      .selectFrom('notices')
      .select(({ fn }) => fn.count<number>('sentAt').distinct().as('count'))
      .where('sync', '=', sync)
      .where('sentAt', '>=', since)
      .executeTakeFirstOrThrow();
    return count;
  }

  async prune(before: number): Promise<void> {
    await this.db.deleteFrom('notices').where('sentAt', '<', before).execute();
  }
}
