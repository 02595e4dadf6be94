import { Socket } from 'node:net';
import { type Kysely, PostgresDialect, PostgresQueryCompiler, type QueryCompiler, sql } from 'kysely';
import pg from 'pg';
import type { Engine } from './engine.ts';
import { snakeCaseCompiler } from './naming.ts';

// The number is arbitrary: it only has to be the same in every worker.
const MIGRATION_LOCK = 4_823_001;

const SILENCE_MS = 120_000;

/** With pg's `query_timeout` a connection that a failover has orphaned would go back to the pool, in mid-transaction. */
function impatientSocket(): Socket {
  const socket = new Socket();
  return socket.setTimeout(SILENCE_MS, () => socket.destroy(new Error(`no answer for ${SILENCE_MS / 1000} s`)));
}

export function postgresEngine(url: string): Engine {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    keepAlive: true,
    connectionTimeoutMillis: 10_000,
    stream: impatientSocket,
    // A frozen worker's row locks must be gone before its leases run out.
    idle_in_transaction_session_timeout: 10_000,
    application_name: 'headgate',
    // A schema of its own keeps the ledger apart from tables that syncs load into the same database.
    onConnect: async (client): Promise<void> => {
      await client.query('set search_path = headgate');
    },
  });
  // A broken connection is reported by the next query on it.
  const ignore = (): void => {};
  pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  const dialect = new PostgresDialect({ pool });
  dialect.createQueryCompiler = (): QueryCompiler => snakeCaseCompiler(PostgresQueryCompiler);
  return {
    dialect,
    isStored: true,
    now: sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`,
    bytesType: sql`bytea`,
    clustered: sql``,
    async scrub(db: Kysely<unknown>): Promise<void> {
      await sql`vacuum full rejects, replays, tracking, memories`.execute(db);
    },
    async lockSchema(tx: Kysely<unknown>): Promise<void> {
      await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(tx);
      const { rows } = await sql`select 1 from pg_namespace where nspname = 'headgate'`.execute(tx);
      // `if not exists` would need the right to create schemas even where an administrator has made this one.
      if (rows.length === 0) await sql`create schema headgate`.execute(tx);
    },
  };
}
