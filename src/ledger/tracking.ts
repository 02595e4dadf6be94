import type { Tracked } from '../deliver/progress.ts';
import { holdsAny, newId, Store } from './store.ts';

type Packed = [row: number, at: number, statusCode: number | null, isSuccess: 0 | 1, message: string, id: string];

const PAGE_CHECKPOINTS = 20;

/** How the destination answered each request. One checkpoint's records share a row, since there is one per event. */
export class TrackingStore extends Store {
  async add(runId: string, tracked: readonly Tracked[]): Promise<void> {
    if (tracked.length === 0) return;
    const packed = tracked.map(
      ({ row, at, statusCode, isSuccess, message, id }): Packed => [
        row,
        at,
        statusCode,
        isSuccess ? 1 : 0,
        message,
        id,
      ],
    );
    await this.db
      .insertInto('tracking')
      .values({ id: newId(), runId, records: JSON.stringify(packed), createdAt: Date.now() })
      .execute();
  }

  /** In the order of the answers. */
  async *of(runId: string): AsyncGenerator<Tracked> {
    const ofRun = this.db
      .selectFrom('tracking')
      .select(['id', 'records'])
      .where('runId', '=', runId)
      .orderBy('id')
      .limit(PAGE_CHECKPOINTS);
    for (
      let page = await ofRun.execute();
      page.length > 0;
      page = await ofRun.where('id', '>', page.at(-1)?.id as string).execute()
    ) {
      for (const [row, at, statusCode, isSuccess, message, id] of page.flatMap(({ records }): Packed[] =>
        JSON.parse(records),
      )) {
        yield { row, at, statusCode, isSuccess: isSuccess === 1, message, id };
      }
    }
  }

  /** Blanks the messages that quote something, and returns how many did. Each holds one of the clues. */
  async erase(sync: string, clues: readonly string[], quotes: (message: string) => boolean): Promise<number> {
    const suspects = this.db
      .selectFrom('tracking')
      .where('runId', 'in', this.db.selectFrom('runs').select('id').where('sync', '=', sync))
      .where(holdsAny('records', clues));
    let count = 0;
    for (const { runId, id } of await suspects.select(['runId', 'id']).execute()) {
      const found = await suspects.select('records').where('runId', '=', runId).where('id', '=', id).executeTakeFirst();
      const records: Packed[] = JSON.parse(found?.records ?? '[]');
      const quoting = records.filter(([, , , , message]) => quotes(message));
      if (quoting.length === 0) continue;
      for (const record of quoting) record[4] = '';
      count += quoting.length;
      const row = this.db.updateTable('tracking').where('runId', '=', runId).where('id', '=', id);
      await row.set({ records: JSON.stringify(records) }).execute();
    }
    return count;
  }

  async prune(before: number): Promise<void> {
    await this.db.deleteFrom('tracking').where('createdAt', '<', before).execute();
  }
}
