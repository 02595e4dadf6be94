import type { RowOrigin } from '../destinations/destination.ts';
import { bytesInMemory } from '../rows/bytes.ts';
import type { Bytes } from '../rows/input.ts';
import { Store } from './store.ts';

/** The rows of each replay, kept as a small JSON Lines file so that they are read like any other. */
export class ReplayStore extends Store {
  async add(runId: string, bytes: Uint8Array, origin: RowOrigin): Promise<void> {
    await this.db
      .insertInto('replays')
      .values({ runId, bytes, origin: JSON.stringify(origin) })
      .execute();
  }

  async open(runId: string): Promise<Bytes> {
    const { bytes } = await this.db
      .selectFrom('replays')
      .select('bytes')
      .where('runId', '=', runId)
      .executeTakeFirstOrThrow();
    return bytesInMemory(bytes);
  }

  /** `undefined` for a run that is not a replay. */
  async originOf(runId: string): Promise<RowOrigin | undefined> {
    const found = await this.db.selectFrom('replays').select('origin').where('runId', '=', runId).executeTakeFirst();
    return found && JSON.parse(found.origin);
  }

  /** Removes the rows. Their origin stays, for a replay of those that were rejected again. */
  empty(runId: string): Promise<void> {
    return this.rewrite(runId, Buffer.alloc(0));
  }

  async rewrite(runId: string, bytes: Uint8Array): Promise<void> {
    await this.db.updateTable('replays').set({ bytes }).where('runId', '=', runId).execute();
  }

  async remove(runId: string): Promise<void> {
    await this.db.deleteFrom('replays').where('runId', '=', runId).execute();
  }
}
