import { fieldOf } from '../rows/copy-text.ts';
import { type Client, copy, quoted } from './database.ts';
import { isRowError } from './faults.ts';
import { foldByKey, type Line, mayLackValues, stagedLine } from './lines.ts';
import { applyStatement, createStage, STAGE, type TableLayout } from './statement.ts';

function copyIntoTable(
  client: Client,
  { table, plan, system, stamp }: TableLayout,
  lines: readonly Line[],
): Promise<void> {
  const shared = system.filter((name) => name !== '_line');
  // PostgreSQL reads `now` as the time of the transaction.
  const ending = `${shared.map((name) => `\t${name === '_synced_at' ? 'now' : fieldOf(stamp[name])}`).join('')}\n`;
  const hasLine = shared.length < system.length;
  const names = [...plan.loaded.map(({ name }) => quoted(name)), ...(hasLine ? ['_line'] : []), ...shared];
  const text = lines.map(({ body, number }) => (hasLine ? `${body}\t${number}${ending}` : body + ending)).join('');
  return copy(client, `${table} (${names.join(', ')})`, text);
}

async function loadAll(client: Client, layout: TableLayout, lines: readonly Line[]): Promise<void> {
  const { key, loaded } = layout.plan;
  if (key.length === 0 && !layout.hasRowSecurity && !lines.some(mayLackValues)) {
    return copyIntoTable(client, layout, lines);
  }
  await client.query(createStage(loaded.map(({ baseType }) => baseType)));
  await copy(client, STAGE, (key.length > 0 ? foldByKey(lines, key.length) : lines).map(stagedLine).join(''));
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
