import { join } from 'node:path';
import type { Command } from 'commander';
import type { Config } from '../config/config.ts';
import { Fault } from '../fault.ts';
import type { LocalTemporal } from '../workers/local-temporal.ts';
import { type GlobalOptions, type Invocation, withClient } from './command.ts';
import { forEachSync } from './control.ts';

const LOCAL_UI_PORT = 8233;

/** Runs a worker until SIGINT or SIGTERM. If `onReady` fails, the worker drains and the error is thrown. */
async function serve(config: Config, onReady?: () => Promise<void>): Promise<void> {
  const [{ pino }, { runWorker }] = await Promise.all([import('pino'), import('../workers/worker.ts')]);
  const options = {
    level: process.env.HEADGATE_LOG_LEVEL ?? 'info',
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
  };
  const log = pino(
    { ...options, formatters: { level: (level: string) => ({ level }) } },
    pino.destination({ fd: 2, sync: true }),
  );
  const stopping = new AbortController();
  let failure: unknown;
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stopping.abort());
  await runWorker(config, log, stopping.signal, () => {
    onReady?.().catch((error: unknown) => {
      if (!stopping.signal.aborted) failure = error;
      stopping.abort();
    });
  });
  if (failure) throw failure;
}

async function configOf({ config }: GlobalOptions): Promise<Config> {
  return (await import('../config/config.ts')).loadConfig(config);
}

/** Nothing is started if a server is configured, or one answers at the default address already. */
async function localTemporalFor(config: Config): Promise<LocalTemporal | undefined> {
  const { SyncWorkflows } = await import('../client/sync-workflows.ts');
  const workflows = new SyncWorkflows(config);
  const isThere =
    workflows.target.isConfigured ||
    (await workflows.verify().then(
      () => true,
      () => false,
    ));
  await workflows.close();
  if (isThere) return undefined;
  const [{ startLocalTemporal }, { LOCAL_PORT }] = await Promise.all([
    import('../workers/local-temporal.ts'),
    import('../client/temporal-target.ts'),
  ]);
  return startLocalTemporal({
    dbFile: join(config.folder, '.headgate', 'temporal.db'),
    port: LOCAL_PORT,
    uiPort: LOCAL_UI_PORT,
  });
}

async function up(invocation: Invocation<object>): Promise<void> {
  const { client, output, options } = invocation;
  const config = await configOf(options);
  const temporal = await localTemporalFor(config);
  try {
    if (temporal) await output.note(`Temporal is running at ${temporal.address}, with its UI at ${temporal.uiUrl}`);
    await serve(config, async () => {
      const started = await forEachSync(invocation, undefined, (name) => client.start(name, { keepRunning: true }));
      await output.flush();
      if (started === 0) throw new Fault('fail', 'nothing_started', 'No sync could be started.');
    });
  } finally {
    await temporal?.close();
  }
}

export function addServeCommands(program: Command): void {
  program
    .command('up')
    .description('run a worker and start every sync, with a local Temporal server if none is configured')
    .action(withClient(up));

  program
    .command('worker')
    .description('run workflows and activities; start as many as you like')
    .action(async (_: object, command: Command) => serve(await configOf(command.optsWithGlobals())));
}
