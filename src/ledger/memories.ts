import { type RawBuilder, sql } from 'kysely';
import { inPieces, Store } from './store.ts';
import type { Tables } from './tables.ts';

type Row = Tables['memories'];
type Key = Pick<Row, 'space' | 'kind' | 'subject'>;

const KEY = ['space', 'kind', 'subject'] as const;
const PRUNE_ROWS = 5000;

/** What `changesOnly` knows of each subject. It belongs to a destination, and outlives any sync. */
export class MemoryStore extends Store {
  /** Keeps other transactions from the space until this one ends. */
  async lock(space: string): Promise<void> {
    await this.put([{ space, kind: '', subject: '', expiresAt: Number.MAX_SAFE_INTEGER, entry: Buffer.alloc(1) }]);
  }

  async get(space: string, kind: string, subjects: readonly string[]): Promise<Map<string, Uint8Array>> {
    const entries = new Map<string, Uint8Array>();
    const ofKind = this.db
      .withoutPlugins()
      .selectFrom('memories')
      .select(['subject', 'entry'])
      .where('space', '=', space)
      .where('kind', '=', kind);
    for (const piece of inPieces(subjects)) {
      for (const { subject, entry } of await ofKind.where('subject', 'in', piece).execute())
        entries.set(subject, entry);
    }
    return entries;
  }

  put(rows: readonly Row[]): Promise<void> {
    return this.insertAll(rows, (piece) =>
      this.db
        .insertInto('memories')
        .values(piece)
        .onConflict((conflict) =>
          conflict
            .columns(KEY)
            .doUpdateSet(({ ref }) => ({ expiresAt: ref('excluded.expiresAt'), entry: ref('excluded.entry') })),
        ),
    );
  }

  /** Forgets a space: all of it, or these kinds of subject. */
  async clear(space: string, kinds?: readonly string[]): Promise<void> {
    const all = this.db.deleteFrom('memories').where('space', '=', space);
    await (kinds ? all.where('kind', 'in', kinds) : all).execute();
  }

  /** Forgets the subjects of this name everywhere, also where it is a quoted part of a longer one. Returns how many. */
  async forget(name: string): Promise<number> {
    const { numDeletedRows } = await this.db
      .deleteFrom('memories')
      .where('kind', '!=', '')
      .where(sql<boolean>`(subject = ${name} or replace(subject, ${`:${JSON.stringify(name)},`}, '') != subject)`)
      .executeTakeFirstOrThrow();
    return Number(numDeletedRows);
  }

  /** Removes what has expired, a page at each step, because an index by time would slow every write. */
  async *prune(now: number): AsyncGenerator<void> {
    const key = sql`(space, kind, subject)`;
    const tuple = ({ space, kind, subject }: Key): unknown => sql`(${space}, ${kind}, ${subject})`;
    for (let after: Key | undefined = { space: '', kind: '', subject: '' }; after; ) {
      const isLater: RawBuilder<boolean> = sql<boolean>`${key} > ${tuple(after)}`;
      const page = this.db
        .selectFrom('memories')
        .select(KEY)
        .where(isLater)
        .orderBy('space')
        .orderBy('kind')
        .orderBy('subject');
      const last: Key | undefined = await page.limit(1).offset(PRUNE_ROWS).executeTakeFirst();
      const expired = this.db.deleteFrom('memories').where(isLater).where('expiresAt', '<', now);
      await (last ? expired.where(sql<boolean>`${key} <= ${tuple(last)}`) : expired).execute();
      after = last;
      yield;
    }
  }
}
