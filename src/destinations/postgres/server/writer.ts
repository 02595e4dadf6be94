import { includes, type RowSet } from '../../../deliver/row-set.ts';
import type { Batch, Limits, Reply, Writer } from '../../../deliver/writer.ts';
import { Fault, type Problem } from '../../../fault.ts';
import type { Body } from '../../../prepare/bodies.ts';
import type { Load } from '../../destination.ts';
import type { Target } from '../settings.ts';
import { loadInBulk } from './bulk.ts';
import type { CheckpointRow } from './checkpoint.ts';
import { type Client, type Database, settingsSql, takeTurn } from './database.ts';
import { isRowError } from './faults.ts';
import type { Line } from './lines.ts';
import { explain, type Refusal } from './refusals.ts';
import { sift } from './sift.ts';
import type { TableLayout } from './statement.ts';

interface TableJob {
  readonly database: Database;
  readonly target: Target;
  readonly load: Load;
  readonly checkpoint: CheckpointRow;
  readonly layout: TableLayout;
  readonly committed: RowSet;
}

const BATCH_ROWS = 10_000;
const PIECE_ROWS = 500;
/** After these the attempt ends, so that the next one looks at the table and the checkpoint anew. */
const ENDS_ATTEMPT = ['postgres_taken_over', 'postgres_table_changed'];
// Each key is looked up in the index. Any other plan would read the whole table for every batch.
const BY_INDEX = settingsSql({ enable_hashjoin: 'off', enable_mergejoin: 'off', enable_seqscan: 'off' });

/** Writes each batch, and the note that it is written, in one transaction. */
export class TableWriter implements Writer {
  readonly limits: Limits = {
    batchRows: BATCH_ROWS,
    batchBytes: 8 * 1024 * 1024,
    concurrency: 1,
    repeatsKeys: true,
    chunkRows: BATCH_ROWS,
  };
  readonly committed: RowSet;
  readonly #job: TableJob;

  constructor(job: TableJob) {
    this.#job = job;
    this.committed = job.committed;
  }

  budget(): undefined {
    return undefined;
  }

  async write(batch: Batch, signal: AbortSignal): Promise<Reply> {
    const { database, checkpoint } = this.#job;
    try {
      const rejected = await database.transaction(signal, (client) => this.#write(client, batch), checkpoint.label);
      return { kind: 'judged', rejected, others: 'delivered' };
    } catch (error) {
      if (!(error instanceof Fault) || error.kind === 'fail' || ENDS_ATTEMPT.includes(error.code)) throw error;
      // Such a row cannot even be staged, so the server cannot say which it is.
      if (error.code === 'untranslatable_text') return { kind: 'refused', problem: error };
      return { kind: 'retry', fault: error };
    }
  }

  /** A new version without rows replaces the earlier ones too. */
  async finish(signal: AbortSignal): Promise<void> {
    const { database, checkpoint, target, layout } = this.#job;
    if (target.onFileChange !== 'replace' || !layout.system.includes('_run')) return;
    await database.transaction(signal, (client) => this.#replace(client), checkpoint.label);
  }

  async #write(client: Client, { bodies, rows }: Batch): Promise<Map<number, Problem>> {
    const { checkpoint, target, load } = this.#job;
    const done = await checkpoint.hold(client, rows);
    const lines = rows
      .map(
        (row, index): Line => ({
          index,
          number: load.origin?.rows[row - 1] ?? row,
          body: bodies[index] as Body,
        }),
      )
      .filter(({ index }) => !includes(done, rows[index] as number));
    // A replay's rows may come in any order.
    if (load.origin) lines.sort((a, b) => a.number - b.number);
    if (target.mode === 'upsert') {
      // Two MERGEs at once could both find a key missing.
      await takeTurn(client, 'upsert', target.schema, target.table);
      await client.query(BY_INDEX);
    }
    await client.query('SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT untouched');
    // The old rows go in the transaction that brings the first new ones, so the table never holds both.
    if (target.onFileChange === 'replace') await this.#replace(client);
    const rejected = await this.#load(client, lines);
    const loaded = rows.filter((_, index) => !rejected.has(index));
    await (loaded.length > 0 ? checkpoint.add(client, loaded) : client.query('ROLLBACK TO untouched'));
    return rejected;
  }

  /** Row by row is ten times slower than in bulk, so it is kept to the pieces around a refused row. */
  async #load(client: Client, lines: readonly Line[]): Promise<Map<number, Problem>> {
    const { layout } = this.#job;
    const refused = new Map<number, Refusal>();
    if (await loadInBulk(client, layout, lines)) return new Map();
    for (let from = 0, isSuspect = false; from < lines.length; from += PIECE_ROWS) {
      const piece = lines.slice(from, from + PIECE_ROWS);
      if (!isSuspect && (await loadInBulk(client, layout, piece))) continue;
      const found = await sift(client, layout, piece);
      for (const [index, refusal] of found) refused.set(index, refusal);
      isSuspect = found.size > 1;
    }
    return explain(client, layout, refused);
  }

  async #replace(client: Client): Promise<void> {
    await this.#job.checkpoint.replaceEarlier(client).catch((error: unknown) => {
      if (!isRowError(error)) throw error;
      const message = `A foreign key or a trigger keeps the file's earlier rows in ${this.#job.layout.table}. Let them be deleted, or upsert instead.`;
      throw new Fault('wait', 'postgres_cannot_replace', message);
    });
  }
}
