import { randomUUID } from 'node:crypto';
import { append, type RowSet } from '../../../deliver/row-set.ts';
import { Fault } from '../../../fault.ts';
import type { Load } from '../../destination.ts';
import { CHECKPOINT_TABLE } from '../rows/names.ts';
import type { Target } from '../settings.ts';
import { type Client, tableSql, takeTurn } from './database.ts';

export function checkpointsSql({ schema }: Target): string {
  return tableSql({ schema, table: CHECKPOINT_TABLE });
}

async function ensureTable(client: Client, target: Target): Promise<void> {
  const table = checkpointsSql(target);
  // to_regclass could answer from a cache that is older than the turn.
  const find = 'SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = $2';
  const exists = async (): Promise<boolean> =>
    (await client.query(find, [target.schema, CHECKPOINT_TABLE])).rowCount === 1;
  if (await exists()) return;
  await takeTurn(client, 'shape', table);
  if (await exists()) return;
  await client.query(`
    CREATE TABLE ${table} (
      run text PRIMARY KEY, attempt uuid NOT NULL, committed int8multirange NOT NULL DEFAULT '{}',
      table_name text NOT NULL, file text NOT NULL, modified timestamptz NOT NULL, first_run text NOT NULL,
      is_all_text boolean NOT NULL, is_replaced boolean NOT NULL DEFAULT false);
    CREATE INDEX ON ${table} USING hash (file);
    COMMENT ON TABLE ${table} IS 'Which rows of each run Headgate has loaded. Without it, a row could be loaded twice.'`);
}

function rowSetOf(multirange: string): RowSet {
  return Array.from(multirange.matchAll(/(\d+),(\d+)/g), ([, first, next]) => [Number(first), Number(next) - 1]);
}

function multirangeOf(rows: readonly number[]): string {
  const set: [number, number][] = [];
  for (const row of rows.toSorted((a, b) => a - b)) append(set, row, row);
  return `{${set.map(([first, last]) => `[${first},${last}]`).join(',')}}`;
}

/** A run's row in the checkpoint table: which of its rows are in, and which attempt may add more. */
export class CheckpointRow {
  /** Names this run's transactions on the server. */
  readonly label: string;
  /** The run that first read the rows. It differs from the load's own in a replay. */
  readonly firstRun: string;
  readonly modified: string;
  readonly #attempt = randomUUID();
  readonly #table: string;
  readonly #target: Target;
  readonly #load: Load;

  constructor(target: Target, load: Load) {
    this.label = `headgate ${load.run}`;
    this.firstRun = load.origin?.run ?? load.run;
    this.modified = new Date(load.modifiedAt).toISOString();
    this.#table = checkpointsSql(target);
    this.#target = target;
    this.#load = load;
  }

  /** Shuts out every earlier attempt, and returns what they committed. A replay reads cells as its first run did. */
  async claim(client: Client, isAllText: boolean): Promise<{ committed: RowSet; isAllText: boolean }> {
    // An attempt that froze inside a transaction still holds this row.
    await client.query(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE application_name = $1 AND usename = current_user AND datname = current_database() AND pid <> pg_backend_pid()`,
      [this.label],
    );
    await ensureTable(client, this.#target);
    const { rows } = await client.query(
      `INSERT INTO ${this.#table} (run, attempt, table_name, file, modified, first_run, is_all_text)
       VALUES ($1, $2, $3, $4, $5, $6, coalesce((SELECT is_all_text FROM ${this.#table} WHERE run = $6), $7))
       ON CONFLICT (run) DO UPDATE SET attempt = $2 RETURNING committed::text, is_all_text`,
      [this.#load.run, this.#attempt, this.#target.table, this.#load.file, this.modified, this.firstRun, isAllText],
    );
    return { committed: rowSetOf(rows[0].committed), isAllText: rows[0].is_all_text };
  }

  /** Holds the run until the transaction ends. Returns those of the rows that are in: a commit's answer can get lost. */
  async hold(client: Client, rows: readonly number[]): Promise<RowSet> {
    const found = await client.query(
      `SELECT (committed * $3::int8multirange)::text AS done FROM ${this.#table} WHERE run = $1 AND attempt = $2 FOR UPDATE`,
      [this.#load.run, this.#attempt, multirangeOf(rows)],
    );
    if (found.rowCount === 0) throw new Fault('wait', 'postgres_taken_over', 'Another attempt has taken over the run.');
    return rowSetOf(found.rows[0].done);
  }

  async add(client: Client, rows: readonly number[]): Promise<void> {
    await client.query(`UPDATE ${this.#table} SET committed = committed + $2::int8multirange WHERE run = $1`, [
      this.#load.run,
      multirangeOf(rows),
    ]);
  }

  /** The runs of the file's earlier versions that have not been replaced. Fails if a newer one has replaced this one. */
  async earlierRuns(client: Client): Promise<string[]> {
    const { rows } = await client.query<{ run: string; first_run: string; is_replaced: boolean; is_older: boolean }>(
      `SELECT run, first_run, is_replaced, (modified, first_run COLLATE "C") < ($3, $4) AS is_older
       FROM ${this.#table} WHERE table_name = $1 AND file = $2 AND (NOT is_replaced OR first_run = $4)`,
      [this.#target.table, this.#load.file, this.modified, this.firstRun],
    );
    if (rows.some((row) => row.is_replaced)) {
      const message = 'A newer version of the file has replaced the one that these rows are from. Dismiss this run.';
      throw new Fault('fail', 'file_replaced', message);
    }
    return rows.filter((row) => row.is_older && row.first_run !== this.firstRun).map(({ run }) => run);
  }

  /** Removes the rows of the file's earlier versions. */
  async replaceEarlier(client: Client): Promise<void> {
    const { table, schema } = this.#target;
    await takeTurn(client, 'replace', schema, table, this.#load.file);
    const runs = await this.earlierRuns(client);
    if (runs.length === 0) return;
    await client.query(`DELETE FROM ${tableSql(this.#target)} WHERE _run = ANY ($1)`, [runs]);
    await client.query(`UPDATE ${this.#table} SET is_replaced = true WHERE run = ANY ($1)`, [runs]);
  }
}
