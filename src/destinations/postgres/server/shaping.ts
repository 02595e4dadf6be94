import { Fault } from '../../../fault.ts';
import { columnKey } from '../../../rows/value.ts';
import type { Load } from '../../destination.ts';
import { cutName, SYSTEM_COLUMNS, SYSTEM_NAMES, type SystemColumn, shown } from '../rows/names.ts';
import type { Plan } from '../rows/plan.ts';
import type { TableDefinition } from '../rows/table.ts';
import type { Target } from '../settings.ts';
import { FULL_NAME } from './catalog.ts';
import { type Client, literal, quoted, tableSql } from './database.ts';

export function systemColumnsOf(table: TableDefinition | undefined): SystemColumn[] {
  return SYSTEM_NAMES.filter((name) => table?.columns.some((column) => column.name === name));
}

function systemDefinition(name: SystemColumn): string {
  return `${name} ${SYSTEM_COLUMNS[name]}`;
}

/** Throws a `wait` Fault, with the SQL that mends it, if a table that someone else made cannot serve the sync. */
export function requireSuitable(target: Target, table: TableDefinition): void {
  const name = tableSql(target);
  for (const { name: column, baseType } of table.columns) {
    if (!Object.hasOwn(SYSTEM_COLUMNS, column) || baseType === SYSTEM_COLUMNS[column as SystemColumn]) continue;
    const message = `Headgate fills the column ${column} of ${name}. Rename it, or make it ${SYSTEM_COLUMNS[column as SystemColumn]}.`;
    throw new Fault('wait', 'postgres_system_column', message);
  }
  const missing = SYSTEM_NAMES.filter((column) => !systemColumnsOf(table).includes(column));
  if (missing.length > 0 && !table.isOwned && (target.mode === 'upsert' || target.onFileChange === 'replace')) {
    const additions = missing.map((column) => `ADD ${systemDefinition(column)}`).join(', ');
    const message = `The sync needs to know which file each row is from. As the table's owner, run: ALTER TABLE ${name} ${additions}`;
    throw new Fault('wait', 'postgres_privilege', message);
  }
  const key = target.key.map((column) => columnKey(cutName(column)));
  const isKey = (columns: readonly string[]): boolean => columns.every((column) => key.includes(columnKey(column)));
  if (target.mode === 'upsert' && !table.uniqueKeys.some(isKey)) {
    const columns = key.map(
      (wanted) => table.columns.find((column) => columnKey(column.name) === wanted)?.name ?? wanted,
    );
    const message = `Upsert needs a unique index on its key. Correct \`key\`, or run: CREATE UNIQUE INDEX ON ${name} (${columns.map(quoted).join(', ')})`;
    throw new Fault('wait', 'postgres_no_key', message);
  }
}

/** Creates the table, or adds what it lacks. Returns the system columns that it then has. */
export async function shapeTable(
  client: Client,
  target: Target,
  table: TableDefinition | undefined,
  { added, key }: Plan,
): Promise<SystemColumn[]> {
  const name = tableSql(target);
  const present = systemColumnsOf(table);
  const system = table?.isOwned === false ? present : SYSTEM_NAMES;
  const definitions = [
    ...added.map((column) => `${quoted(column.name)} ${column.type}`),
    ...system.filter((column) => !present.includes(column)).map(systemDefinition),
  ];
  if (!table) {
    if (key.length > 0) definitions.push(`PRIMARY KEY (${key.map(quoted).join(', ')})`);
    await client.query(`CREATE TABLE ${name} (${definitions.join(', ')})`);
  } else if (definitions.length > 0) {
    if (!table.isOwned) {
      const message = `The input has new columns, and only the owner of ${name} may add them: ${added.map((column) => shown(column.name)).join(', ')}. Add them, or set \`newFields: ignore\`.`;
      throw new Fault('wait', 'postgres_privilege', message);
    }
    await client.query(`ALTER TABLE ${name} ${definitions.map((definition) => `ADD ${definition}`).join(', ')}`);
  }
  for (const { name: column, fullName } of added) {
    if (fullName !== column)
      await client.query(`COMMENT ON COLUMN ${name}.${quoted(column)} IS ${literal(FULL_NAME + fullName)}`);
  }
  return system;
}

export async function tellOfNewFields(load: Load, target: Target, { newFields }: Plan): Promise<void> {
  if (newFields.length === 0) return;
  const table = tableSql(target);
  const [outcome, rest] =
    target.newFields === 'add'
      ? ['added to', 'Earlier rows have null there.']
      : ['left out of', 'To load one, add it to the table, or set `newFields: add`.'];
  await load.tellOnce(
    new Map(newFields.map((name) => [`column ${target.newFields} ${columnKey(name)}`, shown(name)])),
    (names) => ({
      subject: `New columns were ${outcome} ${table}`,
      text: `${shown(load.file)} has new columns, which were ${outcome} ${table}: ${names.join(', ')}. ${rest}`,
    }),
  );
}
