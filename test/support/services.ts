import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startLocalTemporal } from '../../src/workers/local-temporal.ts';
import { startAzurite } from '../../standins/azure/index.ts';
import { freePort } from '../../standins/listen.ts';
import { startPostgres } from '../../standins/postgres.ts';

/** The servers that the end-to-end tests share. */
export default async function setup({ provide }) {
  const folder = await mkdtemp(join(tmpdir(), 'headgate-temporal-'));
  // Low, so that every longer test crosses continue-as-new boundaries.
  const dynamicConfig = { 'limit.historyCount.suggestContinueAsNew': 200 };
  const [temporal, azurite, postgres] = await Promise.all([
    startLocalTemporal({ dbFile: join(folder, 'temporal.db'), port: await freePort(), dynamicConfig }),
    startAzurite(),
    startPostgres(),
  ]);
  const { blobs, queues, close, ...account } = azurite;
  provide('temporal', temporal.address);
  provide('azurite', account);
  provide('postgres', postgres.url);
  return async () => {
    await Promise.all([temporal.close(), azurite.close(), postgres.close()]);
    await rm(folder, { recursive: true });
  };
}
