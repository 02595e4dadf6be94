import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Headgate } from '../src/index.ts';
import { type LocalTemporal, type LocalTemporalOptions, startLocalTemporal } from '../src/workers/local-temporal.ts';
import { type Azurite, EventGrid, type RoleGuard, startAzurite, startRoleGuard } from '../standins/azure/index.ts';
import { type Braze, startBraze } from '../standins/braze/index.ts';
import { type HeadgateProcess, startWorker } from '../standins/headgate-process.ts';
import { freePort } from '../standins/listen.ts';
import { type Smtp, startSmtp } from '../standins/smtp.ts';

export const CONTAINER = 'exports';

interface SandboxConfig {
  readonly ledger?: string;
  readonly sources?: object;
  readonly destinations?: object;
  readonly syncs: object;
}

/** Temporal, Azurite, a Braze stand-in and a mail server on loopback, with a folder for Headgate to run in. */
export interface Sandbox {
  readonly folder: string;
  readonly azurite: Azurite;
  readonly guard: RoleGuard;
  readonly grid: EventGrid;
  readonly braze: Braze;
  readonly smtp: Smtp;
  readonly temporalAddress: string;
  readonly temporalUiUrl: string | undefined;
  /** Stops Temporal, and starts it again from its disk once `meanwhile` is done. */
  restartTemporal(meanwhile: () => Promise<void>): Promise<void>;
  /** Writes `headgate.yaml`, with the source `lake` and the destination `braze` beside the given keys. */
  configure(config: SandboxConfig): Promise<Headgate>;
  startWorker(cwd?: string): Promise<HeadgateProcess>;
}

/** All that it starts is ended with `cleanup`. */
export async function openSandbox(
  cleanup: AsyncDisposableStack,
  temporalOptions: Pick<LocalTemporalOptions, 'dynamicConfig' | 'uiPort'>,
): Promise<Sandbox> {
  const kept = <T extends { close(): Promise<void> }>(part: T): T => cleanup.adopt(part, () => part.close());
  const folder = await mkdtemp(join(tmpdir(), 'headgate-sandbox-'));
  cleanup.defer(() => rm(folder, { recursive: true }));
  const options = { dbFile: join(folder, 'temporal.db'), port: await freePort(), ...temporalOptions };
  const startTemporal = async (): Promise<LocalTemporal> => kept(await startLocalTemporal(options));
  const [first, azurite, braze, smtp] = await Promise.all([
    startTemporal(),
    startAzurite().then(kept),
    startBraze({ keepLog: false, keepState: false }).then(kept),
    startSmtp().then(kept),
  ]);
  const guard = kept(await startRoleGuard(azurite));
  await azurite.blobs.createContainer(CONTAINER);
  let temporal = first;
  return {
    folder,
    azurite,
    guard,
    grid: new EventGrid(azurite),
    braze,
    smtp,
    temporalAddress: first.address,
    temporalUiUrl: first.uiUrl,
    async restartTemporal(meanwhile: () => Promise<void>): Promise<void> {
      await temporal.close();
      await meanwhile();
      temporal = await startTemporal();
    },
    async configure(config: SandboxConfig): Promise<Headgate> {
      const path = join(folder, 'headgate.yaml');
      const services = {
        temporal: { address: first.address },
        smtp: { url: smtp.url, from: 'headgate@example.com' },
        sources: {
          ...config.sources,
          lake: { type: 'azure-blob', container: CONTAINER, connectionString: guard.connectionString },
        },
        destinations: { ...config.destinations, braze: { type: 'braze', url: braze.url, apiKey: braze.apiKey } },
      };
      await writeFile(path, stringify({ ...config, ...services }));
      return kept(new Headgate({ config: path }));
    },
    startWorker: async (cwd = folder): Promise<HeadgateProcess> =>
      cleanup.adopt(await startWorker({ cwd }), async (worker) => void (await worker.end('SIGKILL'))),
  };
}
