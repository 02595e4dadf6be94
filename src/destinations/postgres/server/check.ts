import { Fault } from '../../../fault.ts';
import { type Finding, probe } from '../../../finding.ts';
import type { Target } from '../settings.ts';
import { readTable } from './catalog.ts';
import { checkpointsSql } from './checkpoint.ts';
import { type Client, type Database, quoted, tableSql } from './database.ts';
import { requireSuitable } from './shaping.ts';

// MERGE came with it.
const OLDEST_VERSION = 15;

export async function requireServer(client: Client): Promise<void> {
  const { rows } = await client.query(
    `SELECT current_setting('server_version_num')::int / 10000 AS version, current_setting('transaction_read_only')::boolean AS "isReadOnly"`,
  );
  const [{ version, isReadOnly }] = rows;
  if (version < OLDEST_VERSION) {
    throw new Fault('wait', 'postgres_too_old', `The server is PostgreSQL ${version}. Use ${OLDEST_VERSION} or later.`);
  }
  if (isReadOnly) {
    const message = 'The database is read-only. Make it writable, or point `url` at the primary server.';
    throw new Fault('wait', 'postgres_read_only', message);
  }
}

async function missingGrants(client: Client, target: Target): Promise<string[]> {
  const ask = async (sql: string, ...values: string[]): Promise<unknown> =>
    (await client.query(`SELECT ${sql} AS answer`, values)).rows[0].answer;
  const grants = new Set<string>();
  const need = async (privilege: string, kind: string, name: string, sql: string): Promise<boolean> => {
    const isHeld = await ask(`has_${kind}_privilege($1, $2)`, name, privilege);
    if (!isHeld) grants.add(`GRANT ${privilege} ON ${kind.toUpperCase()} ${sql}`);
    return isHeld === true;
  };
  const database = String(await ask('current_database()'));
  await need('TEMPORARY', 'database', database, quoted(database));
  if (await need('USAGE', 'schema', target.schema, quoted(target.schema))) {
    const more =
      target.mode === 'upsert' ? ['SELECT', 'UPDATE'] : target.onFileChange === 'replace' ? ['SELECT', 'DELETE'] : [];
    const tables = [
      [tableSql(target), ['INSERT', ...more]],
      [checkpointsSql(target), ['SELECT', 'INSERT', 'UPDATE']],
    ] as const;
    for (const [table, privileges] of tables) {
      if (await ask('to_regclass($1) IS NULL', table))
        await need('CREATE', 'schema', target.schema, quoted(target.schema));
      else for (const privilege of privileges) await need(privilege, 'table', table, table);
    }
  }
  const user = quoted(String(await ask('current_user')));
  return [...grants].map((grant) => `${grant} TO ${user};`);
}

async function checkTable(client: Client, target: Target): Promise<string> {
  const grants = await missingGrants(client, target);
  if (grants.length > 0)
    throw new Fault('wait', 'postgres_privilege', `Privileges are missing. Run: ${grants.join(' ')}`);
  const table = await readTable(client, target);
  if (table) requireSuitable(target, table);
  return `${tableSql(target)} ${table ? 'can be loaded' : 'will be created by the first run that has rows'}`;
}

export async function checkAccess(database: Database, target: Target, signal: AbortSignal): Promise<Finding[]> {
  const server = await probe('PostgreSQL', async () => {
    await database.transaction(signal, requireServer);
    return `${database.name} answers`;
  });
  if (server.result === 'failed') return [server];
  return [server, await probe('table', () => database.transaction(signal, (client) => checkTable(client, target)))];
}
