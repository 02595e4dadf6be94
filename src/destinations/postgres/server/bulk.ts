import { fieldOf } from '../rows/copy-text.ts';
import { type Client, copy, quoted } from './database.ts';
import { isRowError } from './faults.ts';
import { foldByKey, type Line, lacksValues, STAGED, spell } from './lines.ts';
import { applyStatement, createStage, STAGE, type TableLayout } from './statement.ts';

function copyIntoTable(
  client: Client,
  { table, plan, system, stamp }: TableLayout,
  lines: readonly Line[],
): Promise<void> {
  const shared = system.filter((name) => name !== '_line');
  // PostgreSQL reads `now` as the time of the transaction.
  const fields = shared.map((name) => (name === '_synced_at' ? 'now' : fieldOf(stamp[name])));
  const hasNumber = shared.length < system.length;
  const names = [...plan.loaded.map(({ name }) => quoted(name)), ...(hasNumber ? ['_line'] : []), ...shared];
  return copy(client, `${table} (${names.join(', ')})`, spell(lines, { hasAbsent: false, hasNumber, shared: fields }));
}

async function loadAll(client: Client, layout: TableLayout, lines: readonly Line[]): Promise<void> {
  const { key, loaded } = layout.plan;
  if (key.length === 0 && !layout.hasRowSecurity && !lines.some(lacksValues)) {
    return copyIntoTable(client, layout, lines);
  }
  await client.query(createStage(loaded.map(({ baseType }) => baseType)));
  await copy(client, STAGE, spell(key.length > 0 ? foldByKey(lines, key.length) : lines, STAGED));
  await client.query(`${applyStatement(layout, STAGE)}; DROP TABLE ${STAGE}`);
}

/** Loads all of the lines, or none if one of them is refused, and says which. */
export async function loadInBulk(client: Client, layout: TableLayout, lines: readonly Line[]): Promise<boolean> {
  await client.query('SAVEPOINT bulk');
  try {
    await loadAll(client, layout, lines);
    await client.query('RELEASE bulk');
    return true;
  } catch (error) {
    if (!isRowError(error)) throw error;
    await client.query('ROLLBACK TO bulk; RELEASE bulk');
    return false;
  }
}
