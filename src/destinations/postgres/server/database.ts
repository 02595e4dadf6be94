import { addAbortListener } from 'node:events';
import { finished } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { messageOf, UsageError } from '../../../fault.ts';
import type { Target } from '../settings.ts';
import { faultOf } from './faults.ts';

export type Client = pg.ClientBase;
export const { escapeIdentifier: quoted, escapeLiteral: literal } = pg;

const MOST_CONNECTIONS = 16;

// Set in each transaction, so that they also hold behind a pooler.
const SETTINGS = {
  TimeZone: 'UTC',
  // A waiting ALTER TABLE holds up the table's readers, and a waiting batch holds up a pause.
  lock_timeout: '3s',
  // A frozen worker must not hold its locks for ever.
  idle_in_transaction_session_timeout: '60s',
  jit: 'off',
};

export function settingsSql(settings: Readonly<Record<string, string>>): string {
  return Object.entries(settings)
    .map(([name, value]) => `SET LOCAL ${name} = ${literal(value)}`)
    .join('; ');
}

export function tableSql({ schema, table }: Pick<Target, 'schema' | 'table'>): string {
  return `${quoted(schema)}.${quoted(table)}`;
}

/** Waits for every other transaction that took a turn under these names. */
export async function takeTurn(client: Client, ...names: string[]): Promise<void> {
  await client.query('SELECT pg_advisory_xact_lock(hashtextextended($1, 0))', [JSON.stringify(['headgate', ...names])]);
}

export function copy(client: Client, into: string, lines: Buffer): Promise<void> {
  return finished(client.query(copyFrom(`COPY ${into} FROM STDIN`)).end(lines));
}

function nameOf(url: string): string {
  try {
    const { host, port, database } = new pg.Client(url);
    return `${host}:${port}/${database}`;
  } catch (error) {
    throw new UsageError(`The PostgreSQL destination's \`url\` cannot be used: ${messageOf(error)}`);
  }
}

export class Database {
  /** Host, port and database: what messages may show of the URL. */
  readonly name: string;
  readonly #pool: pg.Pool;

  constructor(url: string) {
    this.name = nameOf(url);
    this.#pool = new pg.Pool({
      connectionString: url,
      max: MOST_CONNECTIONS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
      connectionTimeoutMillis: 10_000,
      application_name: 'headgate',
    });
    // A broken connection is reported by the next query on it.
    const ignore = (): void => {};
    this.#pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
  }

  /** Commits if the work returns. Throws only Faults. */
  async transaction<T>(signal: AbortSignal, work: (client: Client) => Promise<T>, label = 'headgate'): Promise<T> {
    let client: pg.PoolClient | undefined;
    try {
      const connected = await this.#pool.connect();
      client = connected;
      signal.throwIfAborted();
      using _ = addAbortListener(signal, () => connected.connection.stream.destroy());
      await client.query(
        `BEGIN ISOLATION LEVEL READ COMMITTED; ${settingsSql({ ...SETTINGS, application_name: label })}`,
      );
      const result = await work(client);
      await client.query('COMMIT');
      client.release();
      return result;
    } catch (error) {
      // Closing rolls back, and the next connection finds the new primary or the new settings.
      client?.release(true);
      throw faultOf(error, this.name);
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}
