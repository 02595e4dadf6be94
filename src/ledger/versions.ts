import { type Selectable, sql, type UpdateQueryBuilder, type UpdateResult } from 'kysely';
import type { FileVersion } from '../sources/source.ts';
import { fileKeyOf, inPieces, Store } from './store.ts';
import type { Sighting, Tables } from './tables.ts';

export type KnownVersion = Selectable<Tables['versions']>;

export interface Seen {
  readonly file: FileVersion & { readonly size?: number; readonly md5?: string | null };
  readonly sighting: Sighting;
  /** The run that loads it, if one does. */
  readonly runId: string | null;
}

/** Every version of every file that a sync has seen, so that none is loaded twice. */
export class VersionStore extends Store {
  /** For each name, its versions, oldest first. */
  async of(sync: string, names: readonly string[]): Promise<Map<string, KnownVersion[]>> {
    const nameOfKey = new Map(names.map((name) => [fileKeyOf(name), name]));
    const rows: KnownVersion[] = [];
    for (const keys of inPieces([...nameOfKey.keys()])) {
      const versions = this.db.selectFrom('versions').selectAll().where('sync', '=', sync).where('fileKey', 'in', keys);
      for (const row of await versions.execute()) rows.push(row);
    }
    rows.sort((a, b) => a.modifiedAt - b.modifiedAt || a.etag.localeCompare(b.etag));
    return Map.groupBy(rows, ({ fileKey }) => nameOfKey.get(fileKey) as string);
  }

  async record(sync: string, seen: readonly Seen[]): Promise<void> {
    const rows = seen.map(({ file: { name, etag, modifiedAt, size = null, md5 = null }, sighting, runId }) => {
      return { sync, fileKey: fileKeyOf(name), etag, modifiedAt, size, md5, sighting, runId };
    });
    for (const piece of inPieces(rows)) {
      await this.db
        .insertInto('versions')
        .values(piece)
        .onConflict((conflict) =>
          conflict.columns(['sync', 'fileKey', 'etag']).doUpdateSet(({ ref, fn }) => ({
            // An event's time is later than the file's own.
            modifiedAt: sql`case when excluded.modified_at < versions.modified_at then excluded.modified_at else versions.modified_at end`,
            sighting: ref('excluded.sighting'),
            runId: ref('excluded.runId'),
            size: fn.coalesce('excluded.size', 'versions.size'),
            md5: fn.coalesce('excluded.md5', 'versions.md5'),
          })),
        )
        .execute();
    }
  }

  async describe(sync: string, { name, etag, size, md5 }: Required<Seen['file']>): Promise<void> {
    await this.#ofFile(sync, name).where('etag', '=', etag).set({ size, md5 }).execute();
  }

  /** Events for the versions of one run now wait for another. */
  async handOver(sync: string, name: string, fromRun: string, toRun: string): Promise<void> {
    await this.#ofFile(sync, name).where('runId', '=', fromRun).set({ runId: toRun }).execute();
  }

  #ofFile(sync: string, name: string): UpdateQueryBuilder<Tables, 'versions', 'versions', UpdateResult> {
    return this.db.updateTable('versions').where('sync', '=', sync).where('fileKey', '=', fileKeyOf(name));
  }
}
