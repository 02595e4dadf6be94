import { mkdir, readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Connection } from '@temporalio/client';
import { messageOf, UsageError } from '../fault.ts';
import { SEARCH_ATTRIBUTES } from '../workflows/search-attributes.ts';
import { findOnPath, startChildServer } from './child-server.ts';

const HOST = '127.0.0.1';

// With these and the settings below, 2 cores finish 28 one-activity workflows a second instead of 11.
const SQLITE_PRAGMAS = { journal_mode: 'WAL', synchronous: 'NORMAL' };
const DYNAMIC_CONFIG = {
  'system.enableActivityEagerExecution': true,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  // The UI's upgrade notice comes from this check, which reports to Temporal's servers.
  'frontend.enableServerVersionCheck': false,
};

export interface LocalTemporalOptions {
  readonly dbFile: string;
  readonly port: number;
  /** Without it there is no web UI. */
  readonly uiPort?: number;
  readonly dynamicConfig?: Readonly<Record<string, string | number | boolean>>;
}

export interface LocalTemporal {
  readonly address: string;
  readonly uiUrl: string | undefined;
  close(): Promise<void>;
}

/** Runs Temporal's development server on disk. It outlives Ctrl-C, so that a worker can drain, but not this process. */
export async function startLocalTemporal(options: LocalTemporalOptions): Promise<LocalTemporal> {
  const folder = resolve(dirname(options.dbFile));
  await mkdir(folder, { recursive: true });
  const program = findOnPath('temporal') ?? (await downloadCli(join(folder, 'temporal-cli')));
  const { close } = await startChildServer(program, serverArguments(options), { ready: /Server: +\S+:\d+/ });
  const address = `${HOST}:${options.port}`;
  try {
    await describeDefaultNamespace(address);
  } catch (error) {
    await close();
    throw error;
  }
  return { address, uiUrl: options.uiPort ? `http://${HOST}:${options.uiPort}` : undefined, close };
}

function serverArguments({ dbFile, port, uiPort, dynamicConfig }: LocalTemporalOptions): string[] {
  const settings = Object.entries({ ...DYNAMIC_CONFIG, ...dynamicConfig });
  return [
    'server',
    'start-dev',
    `--ip=${HOST}`,
    `--port=${port}`,
    uiPort ? `--ui-port=${uiPort}` : '--headless',
    `--db-filename=${dbFile}`,
    ...Object.entries(SQLITE_PRAGMAS).map(([name, value]) => `--sqlite-pragma=${name}=${value}`),
    ...SEARCH_ATTRIBUTES.map((name) => `--search-attribute=${name}=Keyword`),
    ...settings.map(([name, value]) => `--dynamic-config-value=${name}=${JSON.stringify(value)}`),
  ];
}

async function describeDefaultNamespace(address: string): Promise<void> {
  const connection = await Connection.connect({ address, connectTimeout: '60s' });
  try {
    await connection.workflowService.describeNamespace({ namespace: 'default' });
  } finally {
    await connection.close();
  }
}

/** The SDK fetches the CLI only to run it, and cannot detach it. So it runs once, and the program is kept. */
async function downloadCli(downloadDir: string): Promise<string> {
  await mkdir(downloadDir, { recursive: true });
  try {
    const kept = await downloadedCli(downloadDir);
    if (kept) return kept;
    const { TestWorkflowEnvironment } = await import('@temporalio/testing');
    const executable = { type: 'cached-download', downloadDir } as const;
    await (await TestWorkflowEnvironment.createLocal({ server: { executable } })).teardown();
    const fetched = await downloadedCli(downloadDir);
    if (fetched) return fetched;
    throw new Error(`nothing arrived in ${downloadDir}`);
  } catch (error) {
    throw new UsageError(
      `The Temporal CLI is not on PATH, and downloading it failed (${messageOf(error)}). ` +
        'Install it with `brew install temporal`, with `micromamba install -c conda-forge temporalio-cli` or from ' +
        'https://docs.temporal.io/cli, or set TEMPORAL_ADDRESS to a server that is already running.',
    );
  }
}

async function downloadedCli(folder: string): Promise<string | undefined> {
  const name = (await readdir(folder)).find((file) => file.startsWith('temporal-') && !file.endsWith('.downloading'));
  return name && join(folder, name);
}
