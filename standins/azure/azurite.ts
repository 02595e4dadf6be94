import { createRequire } from 'node:module';
import { BlobServiceClient } from '@azure/storage-blob';
import { QueueServiceClient } from '@azure/storage-queue';
import { type ChildServer, startChildServer } from '../../src/workers/child-server.ts';
import { loopbackCertificate } from '../certificate.ts';
import { accountAt, type Service, type StorageAccount } from './account.ts';

interface AzuriteOptions {
  /** Where to keep the data. Without it, in memory. */
  readonly dir?: string;
  /** Serves HTTPS, and accepts Entra ID tokens as well as the account key. */
  readonly oauth?: boolean;
}

export interface Azurite extends StorageAccount {
  /** Clients with the account key, to set up and inspect. */
  readonly blobs: BlobServiceClient;
  readonly queues: QueueServiceClient;
  close(): Promise<void>;
}

export async function startAzurite({ dir, oauth }: AzuriteOptions = {}): Promise<Azurite> {
  const tls = oauth ? await loopbackCertificate() : undefined;
  const flags = [
    ...['--disableTelemetry', '--skipApiVersionCheck', '--silent'],
    ...(dir ? ['--location', dir] : ['--inMemoryPersistence']),
    ...(tls ? ['--oauth', 'basic', '--cert', tls.certPath, '--key', tls.keyPath] : []),
  ];
  const starting = [startService('blob', flags), startService('queue', flags)] as const;
  const close = async (): Promise<void> => {
    await Promise.allSettled(starting.map(async (server) => (await server).close()));
  };
  const [blob, queue] = await Promise.all(starting).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const account = accountAt(tls ? 'https' : 'http', Number(blob.announcement[1]), Number(queue.announcement[1]));
  return {
    ...account,
    blobs: BlobServiceClient.fromConnectionString(account.connectionString),
    queues: QueueServiceClient.fromConnectionString(account.connectionString),
    close,
  };
}

function startService(service: Service, flags: string[]): Promise<ChildServer> {
  const main = createRequire(import.meta.url).resolve(`azurite/dist/src/${service}/main.js`);
  // Without the V8 flag, half of a download's time goes to collecting Azurite's heap.
  const args = [
    '--external-memory-accounted-in-global-limit',
    main,
    `--${service}Host`,
    '127.0.0.1',
    `--${service}Port`,
    '0',
    ...flags,
  ];
  return startChildServer(process.execPath, args, { ready: /successfully listens on \S+:(\d+)\n/ });
}
