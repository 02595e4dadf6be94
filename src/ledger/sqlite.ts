import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';
import {
  CompiledQuery,
  type DatabaseConnection,
  type Kysely,
  type QueryCompiler,
  type QueryResult,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  SqliteQueryCompiler,
  type SqliteStatement,
  sql,
} from 'kysely';
import { Fault } from '../fault.ts';
import { pollUntil, sleep } from '../waiting.ts';
import type { Engine } from './engine.ts';
import { snakeCaseCompiler } from './naming.ts';

export const IN_MEMORY = ':memory:';
const BUSY_TIMEOUT_MS = 10_000;
// SQLite waits for a lock by blocking the thread, and with it every heartbeat and reply. So it gets only this long.
const BLOCK_MS = 20;
const SQLITE_BUSY = 5;
const MOST_STATEMENTS = 200;

function isBusy(error: unknown): boolean {
  return ((error as { errcode?: number }).errcode ?? 0) % 256 === SQLITE_BUSY;
}

class PatientDriver extends SqliteDriver {
  /** Writes take turns on one connection. They share a deadline, or the last would wait out all of theirs. */
  #lockedSince: number | undefined;

  override async acquireConnection(): Promise<DatabaseConnection> {
    const connection = await super.acquireConnection();
    return {
      executeQuery: (query) => this.#execute(connection, query),
      streamQuery: (query, chunkSize) => connection.streamQuery(query, chunkSize),
    };
  }

  async #execute<Row>(connection: DatabaseConnection, query: CompiledQuery): Promise<QueryResult<Row>> {
    for (;;) {
      try {
        const result = await connection.executeQuery<Row>(query);
        if (query.query.kind !== 'SelectQueryNode') this.#lockedSince = undefined;
        return result;
      } catch (error) {
        if (!isBusy(error)) throw error;
        this.#lockedSince ??= Date.now();
        if (Date.now() - this.#lockedSince > BUSY_TIMEOUT_MS) throw error;
        await sleep(BLOCK_MS);
      }
    }
  }

  /** A deferred transaction fails at its first write, without waiting, if another process wrote meanwhile. */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

function adapted(statement: StatementSync): SqliteStatement {
  return {
    reader: statement.columns().length > 0,
    all: (values) => statement.all(...(values as SQLInputValue[])),
    run: (values) => statement.run(...(values as SQLInputValue[])),
    iterate: (values) => statement.iterate(...(values as SQLInputValue[])),
  };
}

function open(path: string): SqliteDatabase {
  if (path !== IN_MEMORY) {
    // It holds rejected rows, so only its owner may read it. SQLite gives its side files the same mode.
    mkdirSync(dirname(path), { recursive: true });
    try {
      closeSync(openSync(path, 'wx', 0o600));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
  }
  const db = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
  db.exec('pragma journal_mode = wal; pragma synchronous = full; pragma secure_delete = fast');
  db.exec(`pragma busy_timeout = ${BLOCK_MS}`);
  const statements = new Map<string, SqliteStatement>();
  return {
    close: (): void => db.close(),
    prepare(text: string): SqliteStatement {
      if (statements.size > MOST_STATEMENTS) statements.clear();
      const statement = statements.get(text) ?? adapted(db.prepare(text));
      statements.set(text, statement);
      return statement;
    },
  };
}

/** Old rows linger in free pages and in the write-ahead log. The log can be emptied only between others' reads. */
async function scrub(db: Kysely<unknown>): Promise<void> {
  await sql`vacuum`.execute(db);
  const isEmptied = async (): Promise<boolean> =>
    (await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db)).rows[0]?.busy === 0;
  if (await pollUntil(isEmptied, 100, AbortSignal.timeout(BUSY_TIMEOUT_MS))) return;
  throw new Fault(
    'wait',
    'ledger_busy',
    'The rows are erased, but copies remain in the write-ahead log, which another program is reading. Close it, and run this again.',
  );
}

export function sqliteEngine(path: string): Engine {
  const config = { database: async (): Promise<SqliteDatabase> => open(path) };
  const dialect = new SqliteDialect(config);
  dialect.createDriver = (): SqliteDriver => new PatientDriver(config);
  dialect.createQueryCompiler = (): QueryCompiler => snakeCaseCompiler(SqliteQueryCompiler);
  return {
    dialect,
    isStored: path !== IN_MEMORY,
    now: sql<number>`cast(unixepoch('subsec') * 1000 as integer)`,
    bytesType: sql`blob`,
    clustered: sql`without rowid`,
    scrub,
    lockSchema: async (): Promise<void> => {},
  };
}
