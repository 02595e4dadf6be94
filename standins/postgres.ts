import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { chown, mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { findOnPath, startChildServer } from '../src/workers/child-server.ts';
import { freePort } from './listen.ts';
import { copyInstallation } from './postgres-copy.ts';

export interface Postgres {
  /** Of the `postgres` database, as its superuser. */
  readonly url: string;
  /** Returns the URL of a new, empty database. */
  createDatabase(): Promise<string>;
  close(): Promise<void>;
}

interface User {
  readonly uid: number;
  readonly gid: number;
}

export async function startPostgres(): Promise<Postgres> {
  const installed = await installedBin();
  const folder = await mkdtemp(join(tmpdir(), 'headgate-postgres-'));
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true });
  try {
    const postgres = await startIn(folder, installed);
    return { ...postgres, close: () => postgres.close().then(removeFolder) };
  } catch (error) {
    await removeFolder();
    throw error;
  }
}

async function installedBin(): Promise<string> {
  const initdb = findOnPath('initdb');
  if (initdb) return dirname(await realpath(initdb));
  throw new Error(
    'initdb is not on PATH. Install PostgreSQL (`brew install postgresql` or `apt-get install postgresql`) ' +
      'and add the folder that `pg_config --bindir` prints to PATH.',
  );
}

async function startIn(folder: string, installed: string): Promise<Postgres> {
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? nobody() : undefined;
  if (user) await chown(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { PATH: process.env.PATH, LC_ALL: 'C' } };
  const reachable = !spawnSync(join(installed, 'initdb'), ['--version'], options).error;
  const bin = reachable ? installed : await copyInstallation(dirname(installed), folder);

  const initdb = ['-D', 'data', '--username=postgres', '--auth=trust', '--encoding=UTF8', '--no-sync'];
  await promisify(execFile)(join(bin, 'initdb'), initdb, options);
  const port = await freePort();
  const server = ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '--unix_socket_directories=', '--timezone=UTC'];
  const { close } = await startChildServer(join(bin, 'postgres'), server, {
    ...options,
    ready: /ready to accept connections/,
    stopSignal: 'INT', // TERM would wait for every client to leave.
  });

  const urlOf = (database: string): string => `postgres://postgres@127.0.0.1:${port}/${database}`;
  let databases = 0;
  const createDatabase = async (): Promise<string> => {
    const name = `db${++databases}`;
    const client = new pg.Client(urlOf('postgres'));
    await client.connect();
    await client.query(`CREATE DATABASE ${name}`).finally(() => client.end());
    return urlOf(name);
  };
  return { url: urlOf('postgres'), createDatabase, close };
}

function nobody(): User {
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}
