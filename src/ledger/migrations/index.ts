import { type Kysely, sql } from 'kysely';
import { UsageError } from '../../fault.ts';
import type { Engine } from '../engine.ts';
import { createTables } from './001-initial.ts';

type Migration = (db: Kysely<unknown>, engine: Engine) => Promise<void>;

/** A ledger's format version is how many of these it has had. Never change a released one. */
const MIGRATIONS: readonly Migration[] = [createTables];

export const FORMAT_VERSION = MIGRATIONS.length;

async function schemaVersionOf(db: Kysely<unknown>): Promise<number> {
  const { rows } = await sql<{ version: number | null }>`select max(version) as version from migrations`.execute(db);
  const version = rows[0]?.version ?? 0;
  if (version > FORMAT_VERSION) {
    throw new UsageError(
      `The ledger has format ${version}, and this Headgate reads up to ${FORMAT_VERSION}. Upgrade Headgate.`,
    );
  }
  return version;
}

export async function migrate(db: Kysely<unknown>, engine: Engine): Promise<void> {
  // Looking takes no lock, so `status` can answer while another process holds one. A new ledger has no such table.
  if ((await schemaVersionOf(db).catch(() => 0)) === FORMAT_VERSION) return;
  await db.transaction().execute(async (tx) => {
    await engine.lockSchema(tx);
    await sql`create table if not exists migrations (version integer primary key)`.execute(tx);
    let version = await schemaVersionOf(tx);
    for (const migration of MIGRATIONS.slice(version)) {
      await migration(tx, engine);
      await sql`insert into migrations (version) values (${++version})`.execute(tx);
    }
  });
}
