import { Fault, messageOf } from '../../fault.ts';
import { type Finding, probe } from '../../finding.ts';
import { printable } from '../../printable.ts';
import type { QueryResult, QuerySource, ResultPage, TimeRange } from '../query-source.ts';
import { type Finished, SqlApi } from './api.ts';
import { columnTypeOf, instantReader, NANOS_PER_DAY } from './cells.ts';
import { fullName, type SnowflakeConnection, type SnowflakeSelection } from './config.ts';
import { warehouseFault } from './faults.ts';
import { loadKey } from './key.ts';
import { shown } from './names.ts';
import type { ResultColumn, ResultLayout } from './reply.ts';
import { changeColumnOf, describing, ownColumns, rowReader, selecting } from './statement.ts';

export class SnowflakeSource implements QuerySource {
  readonly kind = 'query';
  readonly label: string;
  readonly #connection: SnowflakeConnection;
  readonly #selection: SnowflakeSelection;
  readonly #api: SqlApi;
  /** Of the result last used: Snowflake sends it only with partition 0. */
  #layout: ResultLayout | undefined;

  /** Throws a UsageError if the key cannot be used. */
  constructor(connection: SnowflakeConnection, selection: SnowflakeSelection, configFolder: string) {
    this.label = selection.table ? shown(...fullName(connection, selection.table)) : 'query';
    this.#connection = connection;
    this.#selection = selection;
    this.#api = new SqlApi(connection, loadKey(connection, configFolder));
  }

  async now(signal: AbortSignal): Promise<number> {
    const { layout, rows } = await this.#api.run({ text: 'SELECT SYSDATE()' }, signal);
    const nanos = instantReader(layout.columns[0] as ResultColumn)(rows[0]?.[0] ?? '') as bigint;
    return Number(nanos / 1_000_000n);
  }

  async isIncremental(signal: AbortSignal): Promise<boolean> {
    return (await this.#changeColumn(signal)) !== undefined;
  }

  async query(range: TimeRange, signal: AbortSignal, limit?: number): Promise<QueryResult> {
    const changeColumn = await this.#changeColumn(signal);
    const finished = await this.#api.run(selecting(this.#selection, changeColumn, range, limit), signal);
    const { layout } = finished;
    const columns = ownColumns(layout.columns);
    this.#layout = layout;
    return {
      handle: layout.handle,
      header: columns.map(({ name }) => name),
      types: columns.map(columnTypeOf),
      pages: layout.partitions.length,
      rows: layout.rows,
      newest: changeColumn ? await this.#newest(finished, signal) : null,
      step: changeColumn?.type === 'date' ? String(NANOS_PER_DAY) : undefined,
    };
  }

  async page({ handle }: QueryResult, index: number, signal: AbortSignal): Promise<ResultPage | undefined> {
    const layout = this.#layout?.handle === handle ? this.#layout : (await this.#api.reopen(handle, signal))?.layout;
    this.#layout = layout;
    const rows = layout && (await this.#api.partition(layout, index, signal));
    if (!layout || !rows) return undefined;
    const read = rowReader(layout.columns);
    return { length: rows.length, slice: (start, end) => rows.slice(start, end).map(read) };
  }

  async check(signal: AbortSignal): Promise<Finding[]> {
    let session: unknown[];
    try {
      const text = 'SELECT CURRENT_USER(), CURRENT_ROLE(), CURRENT_WAREHOUSE()';
      session = (await this.#api.run({ text }, signal)).rows.flat();
    } catch (error) {
      return [{ subject: 'sign-in', result: 'failed', message: messageOf(error) }];
    }
    const [user, role, warehouse] = session;
    return [
      { subject: 'sign-in', result: 'ok', message: `signed in as ${user}, with the role ${role}` },
      warehouse
        ? { subject: 'warehouse', result: 'ok', message: `${warehouse} can be used` }
        : { subject: 'warehouse', result: 'failed', message: warehouseFault(this.#connection).message },
      await probe(this.#selection.table ? 'table' : 'query', () => this.#summary(signal)),
    ];
  }

  async #summary(signal: AbortSignal): Promise<string> {
    const columns = await this.#columns(signal);
    const changeColumn = changeColumnOf(this.#selection, columns);
    const reading = changeColumn ? `changes are found by ${changeColumn.name}` : 'each run reads every row';
    return printable(`${this.label} has the columns ${columns.map(({ name }) => name).join(', ')}; ${reading}`);
  }

  /** Asked afresh each time, since a table or a view can be replaced. It reads no rows. */
  async #columns(signal: AbortSignal): Promise<readonly ResultColumn[]> {
    const { columns } = (await this.#api.run(describing(this.#selection), signal)).layout;
    // A type that cannot be read is refused before the warehouse does any work.
    for (const column of columns) columnTypeOf(column);
    return columns;
  }

  async #changeColumn(signal: AbortSignal): Promise<ResultColumn | undefined> {
    return changeColumnOf(this.#selection, await this.#columns(signal));
  }

  /** The last row has it. Fetching that costs less than MAX() OVER () on every row. */
  async #newest({ layout, rows: first }: Finished, signal: AbortSignal): Promise<string | null> {
    const index = layout.partitions.findLastIndex((count) => count > 0);
    const rows = index > 0 ? await this.#api.partition(layout, index, signal) : first;
    if (!rows)
      throw new Fault('wait', 'snowflake_result_lost', 'Snowflake lost a new result. The query will run again.');
    const last = rows.at(-1);
    return (last && rowReader(layout.columns)(last).changedAt?.toString()) ?? null;
  }
}
