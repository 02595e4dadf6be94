import { Fault } from '../../fault.ts';
import { printable } from '../../printable.ts';
import { columnKey } from '../../rows/value.ts';
import { floorTo, type ResultRow, type TimeRange } from '../query-source.ts';
import type { Statement } from './api.ts';
import { instantReader, integerReader, isInstant, NANOS_PER_DAY, valueReader } from './cells.ts';
import type { SnowflakeSelection } from './config.ts';
import { parseName, quoted } from './names.ts';
import type { ResultColumn } from './reply.ts';

const CHANGED_AT = quoted('HEADGATE$CHANGED_AT');
const DIGEST = quoted('HEADGATE$DIGEST');

function relationOf({ table, query }: SnowflakeSelection): string {
  // The line break ends a comment on the query's last line.
  return table ? quoted(...table) : `(${query}\n)`;
}

export function describing(selection: SnowflakeSelection): Statement {
  return { text: `SELECT * FROM ${relationOf(selection)} AS S LIMIT 0` };
}

/** The column that holds a row's change time, if there is one. */
export function changeColumnOf(
  { updatedAt }: SnowflakeSelection,
  columns: readonly ResultColumn[],
): ResultColumn | undefined {
  if (updatedAt === false) return undefined;
  const wanted = updatedAt ?? 'UPDATED_AT';
  const [stored] = parseName(wanted);
  const column =
    columns.find(({ name }) => name === stored) ?? columns.find(({ name }) => columnKey(name) === columnKey(wanted));
  if (column ? isInstant(column) : updatedAt === undefined) return column;
  const cause = column
    ? `The column ${column.name} is ${column.type.toUpperCase()}, not a timestamp or a date. Cast it in a view or a query`
    : `There is no column ${wanted} among ${columns.map(({ name }) => name).join(', ')}. Correct updatedAt`;
  throw new Fault(
    'wait',
    'snowflake_updated_at',
    `${printable(cause)}, or set updatedAt to false to read every row each time.`,
  );
}

/** In the column's own type, so that Snowflake converts nothing and can skip micro-partitions. */
function bound({ type }: ResultColumn, nanos: string): { type: string; value: string } {
  if (type !== 'date') return { type: type.toUpperCase(), value: type === 'timestamp_tz' ? `${nanos} 1440` : nanos };
  // A row can come at any time of its day, so a range must begin with the whole day. It ends likewise, so that ranges meet.
  return { type: 'DATE', value: String(floorTo(BigInt(nanos), NANOS_PER_DAY) / 1_000_000n) };
}

function within(column: ResultColumn, { from, before, timedOnly }: TimeRange): Required<Statement> {
  const changed = `S.${quoted(column.name)}`;
  const clock = column.type === 'timestamp_ntz' || column.type === 'date' ? 'SYSDATE()' : 'CURRENT_TIMESTAMP()';
  const tests = [`${changed} <= ${clock}`];
  if (from !== undefined) tests.push(`${changed} >= ?`);
  if (before !== undefined) tests.push(`${changed} < ?`);
  return {
    text: `\nWHERE (${tests.join(' AND ')})${timedOnly ? '' : ` OR ${changed} IS NULL`}`,
    bindings: [from, before].filter((time) => time !== undefined).map((time) => bound(column, time)),
  };
}

/** Selects the source's own columns, then the change time and the digest. */
export function selecting(
  selection: SnowflakeSelection,
  changeColumn: ResultColumn | undefined,
  range: TimeRange,
  limit?: number,
): Statement {
  const changed = changeColumn ? `S.${quoted(changeColumn.name)}` : 'NULL';
  const filter = changeColumn && within(changeColumn, range);
  const text = `SELECT S.*, ${changed} AS ${CHANGED_AT}, HASH(S.*) AS ${DIGEST} FROM ${relationOf(selection)} AS S${filter?.text ?? ''}
ORDER BY ${CHANGED_AT} ASC NULLS FIRST, ${DIGEST} ASC${limit === undefined ? '' : ` LIMIT ${limit}`}`;
  return { text, bindings: filter?.bindings };
}

/** Of the result of `selecting`. */
export function ownColumns(columns: readonly ResultColumn[]): readonly ResultColumn[] {
  return columns.slice(0, -2);
}

/** Reads the rows of `selecting`. */
export function rowReader(columns: readonly ResultColumn[]): (row: readonly unknown[]) => ResultRow {
  const readers = ownColumns(columns).map(valueReader);
  const [changeColumn, digestColumn] = columns.slice(-2) as [ResultColumn, ResultColumn];
  const changedAt = instantReader(changeColumn);
  const digest = integerReader(digestColumn);
  return (row): ResultRow => ({
    cells: readers.map((read, index) => read(row[index])),
    changedAt: changedAt(row[readers.length]),
    // HASH is never NULL.
    digest: digest(row[readers.length + 1] ?? '') as bigint,
  });
}
