import { createHash, createPrivateKey, createPublicKey, type KeyObject, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../fault.ts';
import type { SnowflakeConnection } from './config.ts';

export type KeySettings = Pick<SnowflakeConnection, 'privateKey' | 'privateKeyPath' | 'privateKeyPassphrase'>;

export const KEY_BITS = 2048;
const TOKEN_SECONDS = 300;
const MAKE_ONE = '`headgate snowflake setup` makes a key';

function readKeyFile(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(
      `The Snowflake key ${path} cannot be read (${code}). Correct privateKeyPath or the file's permissions; ${MAKE_ONE}.`,
    );
  }
}

function parseKey(pem: string, passphrase: string | undefined, subject: string): KeyObject {
  try {
    return createPrivateKey({ key: pem, passphrase });
  } catch {
    throw new UsageError(
      pem.includes('ENCRYPTED')
        ? `${subject} is encrypted. Set privateKeyPassphrase to its passphrase.`
        : `${subject} is not a private key in PEM form, from its BEGIN PRIVATE KEY line to its END line; ${MAKE_ONE}.`,
    );
  }
}

export function loadKey(
  { privateKey = '', privateKeyPath, privateKeyPassphrase }: KeySettings,
  folder: string,
): KeyObject {
  const path = privateKeyPath && resolve(folder, privateKeyPath);
  const subject = `The Snowflake key ${path ?? 'in privateKey'}`;
  // An environment variable often holds a key with its line breaks written as \n.
  const key = parseKey(path ? readKeyFile(path) : privateKey.replaceAll('\\n', '\n'), privateKeyPassphrase, subject);
  if (key.asymmetricKeyType !== 'rsa' || (key.asymmetricKeyDetails?.modulusLength ?? 0) < KEY_BITS) {
    throw new UsageError(`${subject} is not an RSA key of ${KEY_BITS} bits or more; ${MAKE_ONE}.`);
  }
  return key;
}

export function publicKeyOf(key: KeyObject): Buffer {
  return createPublicKey(key).export({ type: 'spki', format: 'der' });
}

/** As DESCRIBE USER shows it under RSA_PUBLIC_KEY_FP. */
export function fingerprintOf(key: KeyObject): string {
  return `SHA256:${createHash('sha256').update(publicKeyOf(key)).digest('base64')}`;
}

/** A locator's region and cloud belong to the host name only. */
function accountClaim(account: string): string {
  return account.replace(/\.global\b/i.test(account) ? /[-.].*/ : /\..*/, '').toUpperCase();
}

/** Snowflake may refuse a token that is a minute old, so each request gets its own. */
export function signToken({ account, user }: SnowflakeConnection, key: KeyObject): string {
  const sub = `${accountClaim(account)}.${user}`;
  const iat = Math.floor(Date.now() / 1000);
  const claims = { iss: `${sub}.${fingerprintOf(key)}`, sub, iat, exp: iat + TOKEN_SECONDS };
  const signed = [{ alg: 'RS256', typ: 'JWT' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}`;
}
