import type { ColumnType, SurveyedColumn } from '../../../rows/column-type.ts';
import { cutName } from './names.ts';

/** A column that the table has, or is about to get. */
export interface TableColumn {
  readonly name: string;
  /** The input's name for it, which PostgreSQL may have cut. */
  readonly fullName: string;
  /** As SQL. */
  readonly type: string;
  /** The same, or for a domain the type that it rests on. */
  readonly baseType: string;
  /** The SQL expression that fills it when a new row has no value. */
  readonly fallback: string | null;
  readonly isGenerated: boolean;
}

export interface TableDefinition {
  readonly columns: readonly TableColumn[];
  /** The columns of each unique index that covers every row. */
  readonly uniqueKeys: readonly (readonly string[])[];
  readonly isOwned: boolean;
  /** COPY cannot write to such a table. */
  readonly hasRowSecurity: boolean;
}

const SQL_TYPES: Readonly<Record<ColumnType, string>> = {
  text: 'text',
  boolean: 'boolean',
  integer: 'bigint',
  decimal: 'numeric',
  float: 'double precision',
  date: 'date',
  time: 'time without time zone',
  timestamp: 'timestamp without time zone',
  instant: 'timestamp with time zone',
  uuid: 'uuid',
  json: 'jsonb',
};

export function newColumn({ name, type, hasNanos }: SurveyedColumn): TableColumn {
  // PostgreSQL's times end at microseconds.
  const sql = hasNanos ? 'text' : SQL_TYPES[type];
  return { name: cutName(name), fullName: name, type: sql, baseType: sql, fallback: null, isGenerated: false };
}
