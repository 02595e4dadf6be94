import { mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { UsageError } from '../../src/fault.ts';
import { findOnPath } from '../../src/workers/child-server.ts';
import { startLocalTemporal } from '../../src/workers/local-temporal.ts';
import { freePort } from '../../standins/listen.ts';

// The real one downloads from the internet.
const createLocal = vi.hoisted(() => vi.fn());
vi.mock('@temporalio/testing', () => ({ TestWorkflowEnvironment: { createLocal } }));

const folder = await mkdtemp(join(tmpdir(), 'headgate-test-'));
const installed = findOnPath('temporal');
afterAll(() => rm(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

async function start(options) {
  const temporal = await startLocalTemporal(options);
  onTestFinished(temporal.close);
  return temporal;
}

async function withClient({ address }, use) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

test.skipIf(!installed)('keeps its workflows across a restart, and refuses a port that is taken', async () => {
  const options = { dbFile: join(folder, 'a b/temporal.db'), port: await freePort(), uiPort: await freePort() };
  const first = await start(options);
  await withClient(first, (client) => client.workflow.start('any', { workflowId: 'kept', taskQueue: 'q' }));
  expect(await readdir(join(folder, 'a b'))).toContain('temporal.db-wal');
  expect((await fetch(first.uiUrl)).status).toBe(200);
  await expect(start({ dbFile: join(folder, 'other.db'), port: options.port })).rejects.toThrow('already in use');
  await first.close();

  const second = await start(options);
  const { status } = await withClient(second, (client) => client.workflow.getHandle('kept').describe());
  expect(status.name).toBe('RUNNING');
});

test.skipIf(!installed)('runs what the SDK downloads when PATH has no CLI', async () => {
  vi.stubEnv('PATH', '');
  createLocal.mockImplementationOnce(async ({ server }) => {
    await symlink(installed, join(server.executable.downloadDir, 'temporal-sdk-typescript-1.28.0'));
    return { teardown: async () => {} };
  });
  const temporal = await start({ dbFile: join(folder, 'download/temporal.db'), port: await freePort() });
  expect(await withClient(temporal, (client) => client.workflow.count())).toMatchObject({ count: 0 });
});

test('says what to install when the download fails', async () => {
  vi.stubEnv('PATH', '');
  createLocal.mockRejectedValueOnce(new Error('offline'));
  const starting = start({ dbFile: join(folder, 'offline/temporal.db'), port: await freePort() });
  await expect(starting).rejects.toThrow(UsageError);
  await expect(starting).rejects.toThrow(/offline.*brew install temporal/);
});
