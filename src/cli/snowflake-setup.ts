import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { z } from 'zod';
import { loadConfig } from '../config/config.ts';
import { UsageError } from '../fault.ts';
import {
  fullName,
  loginName,
  objectName,
  type SnowflakeConnection,
  type SnowflakeSelection,
  tableName,
} from '../sources/snowflake/config.ts';
import { fingerprintOf, type KeySettings, loadKey } from '../sources/snowflake/key.ts';
import { shown } from '../sources/snowflake/names.ts';
import { type Access, accessSql, createKeyFile } from '../sources/snowflake/setup.ts';
import type { GlobalOptions } from './command.ts';
import { Output } from './output.ts';

interface SnowflakeSetupOptions extends GlobalOptions {
  readonly key?: string;
  readonly user?: string;
  readonly role?: string;
  readonly warehouse?: string;
  readonly table?: readonly string[];
}

interface Configured {
  readonly connection: SnowflakeConnection;
  readonly folder: string;
  readonly selections: readonly SnowflakeSelection[];
}

/** The source that was named, or else the only Snowflake source that the config's syncs read. */
function configuredSource(name: string | undefined, file: string | undefined): Configured | undefined {
  if (name === undefined && file === undefined && !existsSync('headgate.yaml')) return undefined;
  const { syncs, folder } = loadConfig(file);
  const reading = [...syncs.values()].filter(
    ({ source }) => source.type === 'snowflake' && (name === undefined || source.name === name),
  );
  const sources = new Set(reading.map(({ source }) => source.name));
  if (sources.size > 1) throw new UsageError(`Name one source: ${[...sources].join(', ')}.`);
  if (sources.size === 0 && name !== undefined) throw new UsageError(`No sync reads a Snowflake source named ${name}.`);
  const connection = reading[0]?.source.connection() as SnowflakeConnection | undefined;
  return (
    connection && { connection, folder, selections: reading.map(({ selection }) => selection as SnowflakeSelection) }
  );
}

function read<T>(option: string, schema: z.ZodType<T>, text: string): T {
  const { data, error } = schema.safeParse(text);
  if (error) throw new UsageError(`--${option} ${error.issues[0]?.message}`);
  return data;
}

function accessOf(
  { user, role, warehouse, table = [] }: SnowflakeSetupOptions,
  configured: Configured | undefined,
): Access {
  const { connection, selections = [] } = configured ?? {};
  const tables = [
    ...selections.flatMap((selection) => (selection.table ? [selection.table] : [])),
    ...table.map((name) => read('table', tableName, name)),
  ].map((name) => fullName(connection ?? {}, name));
  const partial = tables.find(({ length }) => length < 3);
  if (partial) throw new UsageError(`Write ${shown(...partial)} in full, as DB.SCHEMA.NAME.`);
  return {
    user: user === undefined ? (connection?.user ?? 'SVC_HEADGATE') : read('user', loginName, user),
    role: role === undefined ? (connection?.role ?? 'HEADGATE') : read('role', objectName, role),
    warehouse:
      warehouse === undefined ? (connection?.warehouse ?? 'HEADGATE_WH') : read('warehouse', objectName, warehouse),
    tables,
  };
}

function keySettingsOf(path: string | undefined, configured: Configured | undefined): KeySettings {
  if (path !== undefined || !configured) return { privateKeyPath: resolve(path ?? 'snowflake-key.p8') };
  const { connection, folder } = configured;
  return { ...connection, privateKeyPath: connection.privateKeyPath && resolve(folder, connection.privateKeyPath) };
}

/** Stdout gets the SQL alone, so that it can be piped. */
export async function setUpSnowflake(source: string | undefined, options: SnowflakeSetupOptions): Promise<void> {
  const output = new Output(options.json ?? false);
  const configured = configuredSource(source, options.config);
  const access = accessOf(options, configured);
  const settings = keySettingsOf(options.key, configured);
  const { privateKeyPath: path, privateKeyPassphrase } = settings;
  const isNew = path !== undefined && createKeyFile(path, privateKeyPassphrase);
  const key = loadKey(settings, '.');
  const sql = accessSql(access, key);
  await output.result({ privateKeyPath: path, fingerprint: fingerprintOf(key), sql }, sql);
  await output.note(
    isNew
      ? `Wrote a private key to ${path}. Keep it out of version control.`
      : `Kept the key in ${path ?? 'privateKey'}.`,
  );
  if (access.tables.length === 0 || configured?.selections.some(({ query }) => query))
    await output.note('The role can read only the tables and views granted above. Name others with --table.');
  await output.note('Run the SQL in Snowflake, then `headgate check`.');
}
