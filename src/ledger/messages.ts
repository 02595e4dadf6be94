import type { Receipt } from '../sources/source.ts';
import { Store } from './store.ts';

/** In place of a run: the message is no event, and may be someone else's. */
export const FOREIGN = 'foreign';
/** In place of a run: nothing keeps the message. */
export const NO_RUN = 'none';

/** The queue messages that have been received and not deleted, each with the runs that it waits for. */
export class MessageStore extends Store {
  /** Keeps the newest receipt of a message that is known, and says whether it is. */
  async refresh(sync: string, { id, receipt }: Receipt): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable('messages')
      .set({ receipt, seenAt: Date.now() })
      .where('sync', '=', sync)
      .where('id', '=', id)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }

  async add(sync: string, { id, receipt }: Receipt, runIds: readonly string[]): Promise<void> {
    const rows = [...new Set(runIds)].map((runId) => ({ sync, id, receipt, runId, seenAt: Date.now() }));
    await this.db.insertInto('messages').values(rows).execute();
  }

  /** Those whose runs have all loaded or been dismissed; only the messages of `runId`, if it is given. */
  deletable(sync: string, runId?: string): Promise<Receipt[]> {
    const messages = this.db
      .selectFrom('messages')
      .select(['id', 'receipt'])
      .distinct()
      .where(({ not, exists, selectFrom }) =>
        not(
          exists(
            selectFrom('messages as same')
              .leftJoin('runs', 'runs.id', 'same.runId')
              .select('same.id')
              .whereRef('same.sync', '=', 'messages.sync')
              .whereRef('same.id', '=', 'messages.id')
              .where((where) =>
                where.or([
                  where('same.runId', '=', FOREIGN),
                  where('runs.status', 'not in', ['success', 'partial', 'dismissed']),
                ]),
              ),
          ),
        ),
      );
    return (runId === undefined ? messages.where('sync', '=', sync) : messages.where('runId', '=', runId)).execute();
  }

  /** A message that has been received again meanwhile has a new receipt, and stays. */
  async remove(sync: string, messages: readonly Receipt[]): Promise<void> {
    for (const { id, receipt } of messages) {
      await this.db
        .deleteFrom('messages')
        .where('sync', '=', sync)
        .where('id', '=', id)
        .where('receipt', '=', receipt)
        .execute();
    }
  }

  async handOver(fromRun: string, toRun: string): Promise<void> {
    const waitingAlready = this.db.selectFrom('messages').select('id').where('runId', '=', toRun);
    await this.db.deleteFrom('messages').where('runId', '=', fromRun).where('id', 'in', waitingAlready).execute();
    await this.db.updateTable('messages').set({ runId: toRun }).where('runId', '=', fromRun).execute();
  }

  async foreign(sync: string): Promise<string[]> {
    const rows = await this.db
      .selectFrom('messages')
      .select('id')
      .where('sync', '=', sync)
      .where('runId', '=', FOREIGN)
      .execute();
    return rows.map(({ id }) => id);
  }

  /** Lets a foreign message be deleted, and says whether there was one. */
  async dismiss(sync: string, id: string): Promise<boolean> {
    const { numUpdatedRows } = await this.db
      .updateTable('messages')
      .set({ runId: NO_RUN })
      .where('sync', '=', sync)
      .where('id', '=', id)
      .where('runId', '=', FOREIGN)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0;
  }

  /** Forgets foreign messages that have not come back since this time: they expired, or their owner took them. */
  async prune(before: number): Promise<void> {
    await this.db.deleteFrom('messages').where('runId', '=', FOREIGN).where('seenAt', '<', before).execute();
  }
}
