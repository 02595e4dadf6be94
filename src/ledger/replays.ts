import { bytesInMemory } from '../rows/bytes.ts';
import type { Bytes } from '../rows/input.ts';
import { Store } from './store.ts';

/** The rows of each replay, kept as a small JSON Lines file so that they are read like any other. */
export class ReplayStore extends Store {
  async add(runId: string, bytes: Uint8Array): Promise<void> {
    await this.db.insertInto('replays').values({ runId, bytes }).execute();
  }

  async open(runId: string): Promise<Bytes> {
    const { bytes } = await this.db
      .selectFrom('replays')
      .select('bytes')
      .where('runId', '=', runId)
      .executeTakeFirstOrThrow();
    return bytesInMemory(bytes);
  }

  async remove(runId: string): Promise<void> {
    await this.db.deleteFrom('replays').where('runId', '=', runId).execute();
  }
}
