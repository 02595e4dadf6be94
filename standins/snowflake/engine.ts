import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { type DuckDBConnection, DuckDBInstance, type Json, quotedIdentifier } from '@duckdb/node-api';
import { translate } from './dialect.ts';
import { compileError, Refusal } from './refusal.ts';
import { asWireRows, type RowType, rowTypeOf } from './wire.ts';

interface Partition {
  readonly rowCount: number;
  readonly uncompressedSize: number;
  /** `{"data":[…]}` */
  readonly gzipped: Buffer;
}

export interface Result {
  readonly rowType: readonly RowType[];
  readonly partitions: readonly Partition[];
}

interface Query {
  /** In DuckDB's dialect. */
  readonly sql: string;
  readonly database?: string;
  readonly schema?: string;
  readonly partitionRows: number;
  readonly partitionBytes: number;
}

/** DuckDB downloads nothing and touches no file. */
const SETTINGS = {
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
  temp_directory: '',
  // Last, because it locks the others.
  enable_external_access: 'false',
};

function refusalOf(error: unknown): Refusal {
  const [message = ''] = (error as Error).message.replace('Failed to extract statements: ', '').split('\n');
  const missing = /Table with name "?(.+?)"? does not exist/.exec(message)?.[1];
  if (missing) return compileError('002003', `Object '${missing}' does not exist or not authorized.`, '42S02');
  if (/^(Binder|Catalog) Error/.test(message)) return compileError('000904', message);
  if (message.startsWith('Parser Error')) return compileError('001003', message);
  return new Refusal(422, '100038', message, '22018');
}

async function partitionOf(rows: readonly string[]): Promise<Partition> {
  const body = Buffer.from(`{"data":[${rows.join(',')}]}`);
  return { rowCount: rows.length, uncompressedSize: body.length, gzipped: await promisify(gzip)(body, { level: 1 }) };
}

async function execute(connection: DuckDBConnection, { sql, partitionRows, partitionBytes }: Query): Promise<Result> {
  const shape = await connection.run(`SELECT * FROM (${sql}) LIMIT 0`);
  const types = shape.columnTypes();
  const partitions: Partition[] = [];
  let rows: string[] = [];
  let bytes = 0;
  for await (const chunk of await connection.stream(asWireRows(sql, types))) {
    for (const row of chunk.getColumnValues(0) as string[]) {
      if (rows.length >= partitionRows || (rows.length > 0 && bytes + row.length > partitionBytes)) {
        partitions.push(await partitionOf(rows));
        rows = [];
        bytes = 0;
      }
      rows.push(row);
      bytes += row.length + 1;
    }
  }
  partitions.push(await partitionOf(rows));
  return { rowType: types.map((type, index) => rowTypeOf(shape.columnName(index), type)), partitions };
}

/** The databases, in memory. */
export class Engine {
  readonly #instance: DuckDBInstance;
  readonly #admin: DuckDBConnection;

  private constructor(instance: DuckDBInstance, admin: DuckDBConnection) {
    this.#instance = instance;
    this.#admin = admin;
  }

  static async start(): Promise<Engine> {
    const instance = await DuckDBInstance.create(':memory:', SETTINGS);
    const admin = await instance.connect();
    await admin.run("SET GLOBAL TimeZone = 'UTC'");
    return new Engine(instance, admin);
  }

  /** Runs Snowflake SQL in one lasting session, and returns the last statement's rows. */
  async administer(text: string): Promise<Record<string, Json>[]> {
    let rows: Record<string, Json>[] = [];
    for (const statement of translate(text)) {
      const sql = statement
        .replace(
          /^CREATE (OR REPLACE )?DATABASE (.+)/,
          "ATTACH $1':memory:' AS $2; CREATE SCHEMA $2.PUBLIC; USE $2.PUBLIC",
        )
        .replace(/^USE (SCHEMA|DATABASE) /, 'USE ');
      rows = (await this.#admin.runAndReadAll(sql)).getRowObjectsJson();
    }
    return rows;
  }

  async query(query: Query): Promise<Result> {
    const { database, schema = 'PUBLIC' } = query;
    const connection = await this.#instance.connect();
    try {
      // As in Snowflake, a database or schema that does not exist leaves the session without one.
      if (database)
        await connection.run(`USE ${quotedIdentifier(database)}.${quotedIdentifier(schema)}`).catch(() => undefined);
      return await execute(connection, query);
    } catch (error) {
      throw refusalOf(error);
    } finally {
      connection.closeSync();
    }
  }

  close(): void {
    this.#admin.closeSync();
    this.#instance.closeSync();
  }
}
