import { type DuckDBType, DuckDBTypeId } from '@duckdb/node-api';

export interface RowType {
  readonly name: string;
  readonly type: string;
  readonly precision: number | null;
  readonly scale: number | null;
  readonly nullable: true;
}

interface Form {
  readonly type: string;
  readonly precision?: number;
  readonly scale?: number;
  /** SQL for the cell's text. */
  readonly cell: (column: string) => string;
}

function text(column: string): string {
  return `CAST(${column} AS VARCHAR)`;
}

function decimal(column: string): string {
  return `regexp_replace(${text(column)}, '^(-?)[.]', '\\10.')`;
}

function float(column: string): string {
  return `replace(${text(column)}, 'nan', 'NaN')`;
}

function seconds(nanos: string): string {
  return text(`CAST(${nanos} AS DECIMAL(28,0)) * 0.000000001`);
}

function nanosecond(type: string): Form {
  return { type, scale: 9, cell: (column) => seconds(`epoch_ns(${column})`) };
}

function microsecond(type: string): Form {
  return { type, scale: 9, cell: (column) => seconds(`epoch_us(${column})::HUGEINT * 1000`) };
}

/** Snowflake spreads objects and arrays over several lines. */
function json(column: string): string {
  return `regexp_replace(${text(column)}, '^([{[])(.+)(.)$', '\\1\n  \\2\n\\3', 's')`;
}

const FORMS: Readonly<Record<string, Form>> = {
  JSON: { type: 'variant', cell: json },
  BOOLEAN: { type: 'boolean', cell: text },
  DOUBLE: { type: 'real', cell: float },
  BLOB: { type: 'binary', cell: (column) => `hex(${column})` },
  DATE: { type: 'date', cell: (column) => text(`${column} - DATE '1970-01-01'`) },
  TIME_NS: nanosecond('time'),
  TIMESTAMP_NS: nanosecond('timestamp_ntz'),
  TIMESTAMPTZ_NS: nanosecond('timestamp_ltz'),
  TIMESTAMP: microsecond('timestamp_ntz'),
  'TIMESTAMP WITH TIME ZONE': microsecond('timestamp_ltz'),
};

function formOf(type: DuckDBType): Form {
  if (type.typeId === DuckDBTypeId.DECIMAL)
    return { type: 'fixed', precision: type.width, scale: type.scale, cell: decimal };
  const name = type.alias ?? String(type);
  if (/INT(EGER)?$/.test(name)) return { type: 'fixed', precision: 38, scale: 0, cell: text };
  return FORMS[name] ?? { type: 'text', cell: text };
}

export function rowTypeOf(name: string, duckType: DuckDBType): RowType {
  const { type, precision = null, scale = null } = formOf(duckType);
  return { name, type, precision, scale, nullable: true };
}

/** A query that gives each row of `sql` as the JSON array that the API sends. */
export function asWireRows(sql: string, types: readonly DuckDBType[]): string {
  const names = types.map((_, index) => `c${index}`);
  const cells = types.map((type, index) => formOf(type).cell(`c${index}`));
  return `SELECT json_array(${cells.join(', ')}) FROM (${sql}) AS result(${names.join(', ')})`;
}
