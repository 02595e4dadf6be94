import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BlobServiceClient } from '@azure/storage-blob';
import { QueueServiceClient } from '@azure/storage-queue';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type Azurite, EventGrid, startAzurite, startEntra, startRoleGuard } from '../../standins/azure/index.ts';

const folder = await mkdtemp(join(tmpdir(), 'headgate-test-'));
afterAll(() => rm(folder, { recursive: true }));

async function withStorage(options) {
  const azurite = await startAzurite(options);
  await azurite.blobs.createContainer('exports');
  await azurite.queues.createQueue('events');
  return azurite;
}

describe('over HTTP, on disk', () => {
  let azurite: Azurite;
  let grid: EventGrid;
  beforeAll(async () => {
    azurite = await withStorage({ dir: join(folder, 'azurite') });
    grid = new EventGrid(azurite);
    return azurite.close;
  });

  async function takeMessages() {
    const queue = azurite.queues.getQueueClient('events');
    const { receivedMessageItems } = await queue.receiveMessages({ numberOfMessages: 32 });
    await queue.clearMessages();
    return receivedMessageItems.map((message) => message.messageText);
  }

  async function guarded() {
    const guard = await startRoleGuard(azurite);
    onTestFinished(guard.close);
    const options = { retryOptions: { maxTries: 1 } };
    const blobs = BlobServiceClient.fromConnectionString(guard.connectionString, options);
    const queues = QueueServiceClient.fromConnectionString(guard.connectionString, options);
    return { guard, container: blobs.getContainerClient('exports'), queue: queues.getQueueClient('events') };
  }

  test('an upload publishes its event in either schema and encoding, or not at all', async () => {
    const name = 'in/é <a>&b#100%.csv';
    const blob = await grid.upload('exports', name, Buffer.from('abc'), 'events');
    await grid.publish('events', blob, {
      schema: 'cloud-events',
      encoding: 'plain',
      array: true,
      api: 'FlushWithClose',
    });
    await grid.upload('exports', 'silent.csv', Buffer.from('abc'));
    const [first, second, ...rest] = await takeMessages();
    const { etag } = await azurite.blobs.getContainerClient('exports').getBlobClient(name).getProperties();
    const subject = `/blobServices/default/containers/exports/blobs/${name}`;
    expect(JSON.parse(Buffer.from(first, 'base64').toString())).toMatchObject({
      subject,
      eventType: 'Microsoft.Storage.BlobCreated',
      data: { api: 'PutBlob', eTag: JSON.parse(etag), contentLength: 3 },
    });
    expect(JSON.parse(second)).toMatchObject([
      { subject, specversion: '1.0', data: { url: expect.stringContaining('.dfs.') } },
    ]);
    expect(rest).toEqual([]);
  });

  test('a large file goes up in blocks', async () => {
    const path = join(folder, 'large');
    await writeFile(path, randomBytes(17 * 1024 * 1024));
    await grid.upload('exports', 'large', path, 'events', { encoding: 'plain' });
    const blob = (await guarded()).container.getBlockBlobClient('large');
    expect((await blob.getBlockList('committed')).committedBlocks).toHaveLength(3);
    expect((await blob.downloadToBuffer()).equals(await readFile(path))).toBe(true);
    expect(JSON.parse((await takeMessages())[0]).data.api).toBe('PutBlockList');
  });

  test('the guard lets through what the three roles allow', async () => {
    const { guard, container, queue } = await guarded();
    await grid.upload('exports', 'ok/a b.csv', Buffer.from('abc'), 'events');
    expect([await container.exists(), await queue.exists()]).toEqual([true, true]);
    expect(await Array.fromAsync(container.listBlobsFlat({ prefix: 'ok/' }))).toHaveLength(1);
    expect(String(await container.getBlobClient('ok/a b.csv').downloadToBuffer())).toBe('abc');
    expect((await queue.peekMessages()).peekedMessageItems).toHaveLength(1);
    const [message] = (await queue.receiveMessages()).receivedMessageItems;
    await queue.deleteMessage(message.messageId, message.popReceipt);
    expect((await queue.getProperties()).approximateMessagesCount).toBe(0);
    expect(guard.violations).toEqual([]);
  });

  test('the guard refuses and records everything else', async () => {
    const { guard, container, queue } = await guarded();
    const calls = [
      () => queue.sendMessage('x'),
      () => queue.updateMessage('id', 'receipt', '', 30),
      () => queue.clearMessages(),
      () => queue.createIfNotExists(),
      () => container.createIfNotExists(),
      () => container.getAccountInfo(),
      () => container.uploadBlockBlob('a', 'x', 1),
      () => container.deleteBlob('a'),
      () => container.getBlobClient('a').getTags(),
    ];
    for (const call of calls) {
      await expect(call()).rejects.toMatchObject({ statusCode: 403, code: 'AuthorizationPermissionMismatch' });
    }
    expect(guard.violations).toHaveLength(calls.length);
  });

  test('a revoked role or an outage stops calls until it is over', async () => {
    const { guard, container, queue } = await guarded();
    guard.revoked.add('message-processor');
    await expect(queue.receiveMessages()).rejects.toMatchObject({ statusCode: 403 });
    await queue.peekMessages();
    guard.setOutage('busy');
    await expect(container.getProperties()).rejects.toMatchObject({ statusCode: 503, code: 'ServerBusy' });
    guard.setOutage('cut');
    await expect(container.getProperties()).rejects.toMatchObject({ code: 'ECONNRESET' });
    guard.setOutage(undefined);
    expect([await container.exists(), guard.violations]).toEqual([true, []]);
  });
});

describe('signing in from another process', () => {
  const SIGN_IN = `
    import { ClientSecretCredential, WorkloadIdentityCredential } from '@azure/identity';
    import { BlobClient } from '@azure/storage-blob';
    import { QueueClient } from '@azure/storage-queue';
    const { attempts, blobUrl, queueUrl } = JSON.parse(process.argv[1]);
    async function read({ authorityHost, tenantId, clientId, clientSecret, tokenFilePath }) {
      const options = { authorityHost, disableInstanceDiscovery: true };
      const credential = clientSecret
        ? new ClientSecretCredential(tenantId, clientId, clientSecret, options)
        : new WorkloadIdentityCredential({ ...options, tenantId, clientId, tokenFilePath });
      await new QueueClient(queueUrl, credential).receiveMessages();
      return String(await new BlobClient(blobUrl, credential).downloadToBuffer());
    }
    const results = [];
    for (const attempt of attempts) results.push(await read(attempt).catch((error) => error.message));
    console.log(JSON.stringify(results));
  `;

  test('a secret and a federated token work, and each bad one gets its AADSTS code', async () => {
    const azurite = await withStorage({ oauth: true });
    onTestFinished(azurite.close);
    const [entra, guard] = await Promise.all([startEntra(), startRoleGuard(azurite)]);
    onTestFinished(entra.close);
    onTestFinished(guard.close);
    await new EventGrid(azurite).upload('exports', 'a.csv', Buffer.from('signed in'), 'events');
    entra.secrets.set('old', 'expired');
    const foreignToken = join(folder, 'foreign-token');
    await writeFile(foreignToken, 'a.b.c');

    const attempts = [
      {},
      { clientSecret: undefined },
      { clientSecret: 'old' },
      { clientSecret: 'wrong' },
      { clientId: randomUUID() },
      { clientSecret: undefined, tokenFilePath: foreignToken },
    ].map((change) => ({ ...entra, ...change }));
    const input = {
      attempts,
      blobUrl: `${guard.blobEndpoint}/exports/a.csv`,
      queueUrl: `${guard.queueEndpoint}/events`,
    };
    const { stdout } = await promisify(execFile)(process.execPath, ['-e', SIGN_IN, JSON.stringify(input)], {
      env: { NODE_EXTRA_CA_CERTS: entra.certPath },
    });
    expect(JSON.parse(stdout)).toEqual([
      'signed in',
      'signed in',
      ...['7000222', '7000215', '700016', '700213'].map((code) => expect.stringContaining(`AADSTS${code}:`)),
    ]);
    expect(guard.violations).toEqual([]);
  });
});
