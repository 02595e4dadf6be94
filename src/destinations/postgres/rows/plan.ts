import { Fault } from '../../../fault.ts';
import type { Survey, SurveyedColumn } from '../../../rows/column-type.ts';
import { columnKey } from '../../../rows/value.ts';
import type { SchemaColumn } from '../../destination.ts';
import { missingColumn } from '../../shape.ts';
import type { Target } from '../settings.ts';
import {
  badName,
  cutName,
  MOST_NAME_BYTES,
  requireHeader,
  requireUsableName,
  SYSTEM_COLUMNS,
  SYSTEM_NAMES,
  shown,
} from './names.ts';
import { newColumn, type TableColumn, type TableDefinition } from './table.ts';

/** A column of the table, and the input's column that fills it. */
export interface Loaded extends TableColumn {
  readonly source: SurveyedColumn;
}

/** How one input meets the table. */
export interface Plan {
  /** The table's columns once it is ready, other than the system columns. */
  readonly columns: readonly TableColumn[];
  /** Those that the table does not have yet. */
  readonly added: readonly TableColumn[];
  /** What each record holds, key columns first. */
  readonly loaded: readonly Loaded[];
  readonly key: readonly string[];
  /** The input's columns that the table, or the reference file, does not have. */
  readonly newFields: readonly string[];
  /** The input's columns that are not loaded. */
  readonly ignored: readonly string[];
  readonly isAllText: boolean;
  /** Asks for the input to be read to its end first, because loading it removes rows. */
  readonly readsFirst: boolean;
}

/** Matches whatever the case, unless the table has columns that differ only in that. */
function columnFor(name: string, columns: readonly TableColumn[]): TableColumn | undefined {
  const cut = cutName(name);
  const found =
    columns.find((column) => column.name === cut) ??
    columns.find((column) => columnKey(column.name) === columnKey(cut));
  if (found && found.fullName !== found.name && columnKey(found.fullName) !== columnKey(name) && cut !== name) {
    throw collision(found.fullName, name);
  }
  return found;
}

function collision(first: string, second: string): Fault {
  const names = `The columns ${shown(first)} and ${shown(second)} would be one in PostgreSQL`;
  return columnKey(first) === columnKey(second)
    ? badName('duplicate_column', `${names}.`)
    : badName('column_name_collision', `${names}, which cuts names at ${MOST_NAME_BYTES} bytes.`);
}

function namedColumns({ columns, isAllText }: Survey): SurveyedColumn[] {
  if (isAllText) requireHeader(columns.map(({ name }) => name));
  const named = columns.filter(({ name }) => name !== '');
  const seen = new Map<string, string>();
  for (const { name } of named) {
    requireUsableName(name);
    const same = seen.get(columnKey(cutName(name)));
    if (same !== undefined) throw collision(same, name);
    seen.set(columnKey(cutName(name)), name);
  }
  return named;
}

/** Throws a `fail` Fault if the input's columns rule out loading it. `reference` counts only while there is no table. */
export function planOf(target: Target, table: TableDefinition | undefined, input: Survey, reference?: Survey): Plan {
  const existing = table?.columns.filter(({ name }) => !Object.hasOwn(SYSTEM_COLUMNS, name));
  const sources = input.isBlank ? [] : namedColumns(input);
  const known = existing ?? namedColumns(reference ?? input).map(newColumn);
  const unknown = sources.filter(({ name }) => !columnFor(name, known));
  const columns = target.newFields === 'add' ? [...known, ...unknown.map(newColumn)] : known;
  const loaded = sources.flatMap((source): Loaded[] => {
    const column = columnFor(source.name, columns);
    return column && !column.isGenerated ? [{ ...column, source }] : [];
  });
  const keys = (input.isBlank ? [] : target.key).map((name) => {
    const found = loaded.find(({ source }) => columnKey(source.name) === columnKey(name));
    if (found) return found;
    if (!sources.some((source) => columnKey(source.name) === columnKey(name))) {
      throw missingColumn(`key column ${shown(name)}`);
    }
    throw new Fault('wait', 'postgres_no_key', `The table has no column ${shown(name)} to load. Correct \`key\`.`);
  });
  if (loaded.length === 0 && !input.isBlank) throw missingColumn("column with the name of one of the table's");
  return {
    columns,
    added: columns.slice(existing?.length ?? 0),
    loaded: [...keys, ...loaded.filter((column) => !keys.includes(column))],
    key: keys.map(({ name }) => name),
    newFields: unknown.map(({ name }) => name),
    ignored: sources.filter((source) => !loaded.some((column) => column.source === source)).map(({ name }) => name),
    isAllText: input.isAllText,
    readsFirst: false,
  };
}

export function schemaOf({ columns, added, loaded, key, ignored }: Plan): SchemaColumn[] {
  const notesOn = (column: TableColumn): string[] =>
    [
      key.includes(column.name) && 'key',
      loaded.some(({ name, source }) => name === column.name && source.masked) && 'masked',
      added.includes(column) && 'new',
    ].filter((note) => note !== false);
  return [
    ...columns.map((column) => ({ name: column.name, type: column.type, notes: notesOn(column) })),
    ...ignored.map((name) => ({ name, type: '', notes: ['ignored'] })),
    ...SYSTEM_NAMES.map((name) => ({ name, type: SYSTEM_COLUMNS[name], notes: ['system'] })),
  ];
}
