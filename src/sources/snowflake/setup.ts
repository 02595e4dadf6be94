import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { UsageError } from '../../fault.ts';
import { KEY_BITS, publicKeyOf } from './key.ts';
import { quoted } from './names.ts';

/** Names are as Snowflake stores them. */
export interface Access {
  readonly user: string;
  readonly role: string;
  readonly warehouse: string;
  /** Each is a database, a schema and a table or view. */
  readonly tables: readonly (readonly string[])[];
}

/** Writes a key that only its owner can read, and says whether it did: a file that is there already is kept. */
export function createKeyFile(path: string, passphrase: string | undefined): boolean {
  if (existsSync(path)) return false;
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: KEY_BITS });
  const pem = privateKey.export({
    type: 'pkcs8',
    format: 'pem',
    ...(passphrase && { cipher: 'aes-256-cbc', passphrase }),
  });
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, pem, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    throw new UsageError(
      `The key cannot be written to ${path} (${(error as NodeJS.ErrnoException).code}). Choose another path.`,
    );
  }
  return true;
}

/** The statements that let the key read these tables and nothing else. They can be run again, and drop nothing. */
export function accessSql(access: Access, key: KeyObject): string {
  const [user, role, warehouse] = [access.user, access.role, access.warehouse].map((name) => quoted(name));
  const grants = access.tables.flatMap((table) => [
    `GRANT USAGE ON DATABASE ${quoted(...table.slice(0, 1))} TO ROLE ${role};`,
    `GRANT USAGE ON SCHEMA ${quoted(...table.slice(0, 2))} TO ROLE ${role};`,
    `GRANT SELECT ON TABLE ${quoted(...table)} TO ROLE ${role};`,
  ]);
  return [
    'USE ROLE ACCOUNTADMIN;',
    `CREATE ROLE IF NOT EXISTS ${role};`,
    `CREATE WAREHOUSE IF NOT EXISTS ${warehouse} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 AUTO_RESUME = TRUE INITIALLY_SUSPENDED = TRUE;`,
    `CREATE USER IF NOT EXISTS ${user} TYPE = SERVICE DEFAULT_ROLE = ${role} DEFAULT_WAREHOUSE = ${warehouse};`,
    `ALTER USER ${user} SET RSA_PUBLIC_KEY = '${publicKeyOf(key).toString('base64')}';`,
    `GRANT ROLE ${role} TO USER ${user};`,
    `GRANT USAGE ON WAREHOUSE ${warehouse} TO ROLE ${role};`,
    ...new Set(grants),
  ].join('\n');
}
