import type { SystemColumn } from '../rows/names.ts';
import type { Plan } from '../rows/plan.ts';
import { literal, quoted } from './database.ts';

/** The table as one run sees it. */
export interface TableLayout {
  /** As SQL. */
  readonly table: string;
  readonly plan: Plan;
  readonly system: readonly SystemColumn[];
  readonly hasRowSecurity: boolean;
  /** What all of the run's rows have in their system columns. */
  readonly stamp: Readonly<Record<'_file' | '_modified' | '_run', string>>;
}

export const STAGE = 'pg_temp.headgate_stage';

/** Its columns are numbered, so that no name from a file can clash with `line` or `absent`. */
export function createStage(types: readonly string[]): string {
  const columns = types.map((type, index) => `c${index} ${type}`).join(', ');
  return `CREATE TEMP TABLE ${STAGE} (${columns}, absent text, line bigint)`;
}

/** Puts the rows of `source`, which has the columns of the staging table, into the table. */
export function applyStatement({ table, plan, system, stamp }: TableLayout, source: string): string {
  const systemValues: Record<SystemColumn, string> = {
    _file: literal(stamp._file),
    _line: 's.line',
    _modified: `${literal(stamp._modified)}::timestamptz`,
    _run: literal(stamp._run),
    _synced_at: 'now()',
  };
  const valueOr = (index: number, otherwise: string): string =>
    `CASE WHEN substr(s.absent, ${index + 1}, 1) = '1' THEN ${otherwise} ELSE s.c${index} END`;
  const names = [...plan.loaded.map(({ name }) => quoted(name)), ...system];
  const values = [
    ...plan.loaded.map(({ fallback }, index) => (fallback === null ? `s.c${index}` : valueOr(index, fallback))),
    ...system.map((name) => systemValues[name]),
  ].join(', ');
  const insert = `(${names.join(', ')}) OVERRIDING SYSTEM VALUE`;
  if (plan.key.length === 0) return `INSERT INTO ${table} ${insert} SELECT ${values} FROM ${source} s`;

  const changes = [
    ...plan.loaded.map(({ name }, index) => `${quoted(name)} = ${valueOr(index, `t.${quoted(name)}`)}`),
    ...system.map((name) => `${name} = ${systemValues[name]}`),
  ].slice(plan.key.length);
  const { _modified, _file, _run, _line } = systemValues;
  // Unlike ON CONFLICT, MERGE can update a row from a line that lacks a NOT NULL column.
  return `
    MERGE INTO ${table} t USING ${source} s
    ON ${plan.key.map((name, index) => `t.${quoted(name)} = s.c${index}`).join(' AND ')}
    WHEN MATCHED AND ((t._modified, t._file COLLATE "C", t._run COLLATE "C", t._line)
      > (${_modified}, ${_file}, ${_run}, ${_line})) IS NOT TRUE THEN UPDATE SET ${changes.join(', ')}
    WHEN NOT MATCHED THEN INSERT ${insert} VALUES (${values})`;
}
