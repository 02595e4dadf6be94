import type { Sync } from '../config/sync.ts';
import type { Channel } from '../notify/channel.ts';
import type { Notice } from '../notify/notice.ts';
import { fileKeyOf, inPieces, newId, Store } from './store.ts';

/** The outbox. A notice is stored with the outcome that it tells of, so a crash can neither lose nor invent one. */
export class NoticeStore extends Store {
  /** Once for each of the sync's channels, and so not at all if no one is to be told. */
  async add({ name: sync, notify }: Sync, notice: Notice): Promise<void> {
    const rows = notify.channels.map((channel) => ({ id: newId(), sync, channel, content: JSON.stringify(notice) }));
    if (rows.length > 0) await this.db.insertInto('notices').values(rows).execute();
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

  async wasTold(sync: string, key: string): Promise<boolean> {
    const told = this.db.selectFrom('told').select('key').where('sync', '=', sync).where('key', '=', fileKeyOf(key));
    return (await told.executeTakeFirst()) !== undefined;
  }

  /** Makes the key news again, and says whether this call did so. */
  async forgetTold(sync: string, key: string): Promise<boolean> {
    const told = this.db.deleteFrom('told').where('sync', '=', sync).where('key', '=', fileKeyOf(key));
    return (await told.executeTakeFirstOrThrow()).numDeletedRows > 0;
  }

  /** Takes the right to send on a channel, unless it is not due yet or another has taken it. */
  async claim(sync: string, channel: Channel, forMs: number): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable('syncs')
      .set(`${channel}DueAt`, Date.now() + forMs)
      .where('name', '=', sync)
      .where(`${channel}DueAt`, '<=', Date.now())
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }

  async postpone(sync: string, channel: Channel, ms: number): Promise<void> {
    await this.db
      .updateTable('syncs')
      .set(`${channel}DueAt`, Date.now() + ms)
      .where('name', '=', sync)
      .execute();
  }

  async unsent(sync: string, channel: Channel, limit: number): Promise<{ id: string; notice: Notice }[]> {
    const rows = await this.db
      .selectFrom('notices')
      .select(['id', 'content'])
      .where('sync', '=', sync)
      .where('channel', '=', channel)
      .where('sentAt', 'is', null)
      .limit(limit)
      .execute();
    return rows
      .sort((a, b) => a.id.localeCompare(b.id))
      .map(({ id, content }) => ({ id, notice: JSON.parse(content) }));
  }

  /** They went out together, in one message. */
  async markSent(ids: readonly string[]): Promise<void> {
    const sentAt = Date.now();
    for (const piece of inPieces(ids))
      await this.db.updateTable('notices').set({ sentAt }).where('id', 'in', piece).execute();
  }

  async countMessagesSince(sync: string, channel: Channel, since: number): Promise<number> {
    const { count } = await this.db
      .selectFrom('notices')
      .select(({ fn }) => fn.count<number>('sentAt').distinct().as('count'))
      .where('sync', '=', sync)
      .where('channel', '=', channel)
      .where('sentAt', '>=', since)
      .executeTakeFirstOrThrow();
    return count;
  }

  async prune(before: number): Promise<void> {
    await this.db.deleteFrom('notices').where('sentAt', '<', before).execute();
  }
}
