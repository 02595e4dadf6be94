import { createServer } from 'node:http';
import { afterAll, test as base, beforeAll, expect } from 'vitest';
import { startAzurite, startEntra } from '../../standins/azure/index.ts';
import { freePort, listenOnLoopback } from '../../standins/listen.ts';
import { outline, user } from '../support/blobs.ts';
import { World } from '../support/world.ts';

let azurite = null;
beforeAll(async () => {
  azurite = await startAzurite({ oauth: true });
});
afterAll(() => azurite.close());

const test = base.extend({
  world: async ({ task }, use) => {
    const world = await new World().open(azurite);
    const entra = await startEntra();
    const { account, blobEndpoint, queueEndpoint } = world.guard;
    const place = { type: 'azure-blob', container: world.id, account, blobEndpoint, queueEndpoint };
    const { tenantId, clientId, clientSecret, authorityHost } = entra;
    Object.assign(world, { entra, place, env: { NODE_EXTRA_CA_CERTS: entra.certPath } });
    world.config.sources.lake = { ...place, tenantId, clientId, clientSecret, authorityHost };
    world.cleanups.push(entra.close);
    await use(world);
    await world.close(task.result?.state === 'fail');
  },
});

test('an expired secret makes the sync wait, with one email, until a worker starts with the new one', async ({
  world,
}) => {
  const { entra } = world;
  entra.tokenSeconds = 2;
  const sync = await world.running({ notify: { waitingFor: '1s' } });
  await sync.upload('a.json', user('a'));
  await sync.ended(1);
  await sync.queueHolds(0);

  entra.secrets.set(entra.clientSecret, 'expired');
  await sync.waitingFor('azure_secret_expired');
  await sync.upload('b.json', user('b'));
  const [mail] = await world.mail(1);
  expect(mail.text).toContain('The client secret has expired');
  const { stderr } = await sync.worker.end();
  expect(stderr + mail.text).not.toContain(entra.clientSecret);
  expect(await sync.runs()).toHaveLength(1);

  entra.tokenSeconds = 3599;
  entra.secrets.set('rotated', 'valid');
  world.config.sources.lake.clientSecret = 'rotated';
  await world.save();
  await world.worker();
  expect(outline(await sync.ended(2))).toEqual(['a.json success', 'b.json success']);
  await sync.queueHolds(0);
  expect((await sync.status()).waitingFor).toEqual([]);
  expect(world.smtp.mail.filter(({ subject }) => subject.includes('waiting ('))).toHaveLength(1);
});

test('an account key and a workload identity each load a file', async ({ world }) => {
  const { entra, place } = world;
  world.config.sources = { lake: { ...place, accountKey: azurite.key }, pod: { ...place, workloadIdentity: true } };
  Object.assign(world.env, {
    AZURE_TENANT_ID: entra.tenantId,
    AZURE_CLIENT_ID: entra.clientId,
    AZURE_AUTHORITY_HOST: entra.authorityHost,
    AZURE_FEDERATED_TOKEN_FILE: entra.tokenFilePath,
  });
  const syncs = [await world.addSync('key'), await world.addSync('pod', { from: { source: 'pod' } })];
  const up = world.spawn('up');
  for (const sync of syncs) {
    await up.printed(`${sync.name} is active`);
    await sync.upload('a.json', user(sync.name));
    await sync.queueHolds(0);
    expect(world.attributesOf(sync.name)).toEqual({ n: 1 });
  }
  entra.federatedTokens.clear();
  expect(await syncs[1].cli('check')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Add a federated credential'),
  });
});

test('`check` tells each fault from the others, and names its remedy', async ({ world }) => {
  const { entra, guard, config } = world;
  const sync = await world.addSync('main');
  const { lake } = config.sources;
  const { braze } = config.destinations;
  async function failures(settings = {}, changes = {}) {
    const before = { ...settings };
    Object.assign(settings, changes);
    await world.save();
    const findings = await world.client.check();
    Object.assign(settings, before);
    return findings.filter(({ result }) => result === 'failed').map(({ subject, message }) => `${subject}: ${message}`);
  }
  const each = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
  const everywhere = (pattern) => each(pattern, pattern, pattern);
  await sync.queue.sendMessage('untouched');
  expect(await failures()).toEqual([]);

  entra.secrets.set('old', 'expired');
  expect(await failures(lake, { clientSecret: 'old' })).toEqual(everywhere(/secret has expired. Create a new one/));
  expect(await failures(lake, { clientSecret: 'typo' })).toEqual(everywhere(/secret is wrong/));
  expect(await failures(lake, { tenantId: 'other.example' })).toEqual(everywhere(/know this tenant. Correct tenantId/));
  expect(await failures(lake, { clientId: 'other' })).toEqual(everywhere(/no such application/));
  expect(await failures(lake, { authorityHost: `https://127.0.0.1:${await freePort()}` })).toEqual(
    everywhere(/authorityHost and the network/),
  );
  expect(await failures(lake, { container: 'missing' })).toEqual(each(/container does not exist. Create it/));
  expect(await failures(sync.settings.from, { queue: 'missing' })).toEqual(
    each(/queue does not exist. Create it/, /queue does not exist/),
  );

  const roles = {
    'blob-reader': /^container: Assign the role "Storage Blob Data Reader"/,
    'queue-reader': /^queue: Assign the role "Storage Queue Data Reader"/,
    'message-processor': /^messages: Assign the role "Storage Queue Data Message Processor"/,
  };
  for (const [role, remedy] of Object.entries(roles)) {
    guard.revoked.add(role);
    expect(await failures()).toEqual(each(remedy));
    guard.revoked.clear();
  }
  guard.setOutage('firewall');
  expect(await failures()).toEqual(everywhere(/Allow this host in its firewall/));
  guard.setOutage(undefined);

  const website = await listenOnLoopback(createServer((_, response) => response.writeHead(404).end('<html></html>')));
  world.cleanups.push(website.close);
  expect(await failures(braze, { apiKey: 'wrong' })).toEqual(each(/does not accept the API key.*`apiKey`/));
  expect(await failures(braze, { url: `http://127.0.0.1:${website.port}` })).toEqual(
    each(/`url` to your REST endpoint/),
  );
  expect(await failures(braze, { url: `http://127.0.0.1:${await freePort()}` })).toEqual(each(/url/));
  expect((await sync.queue.peekMessages()).peekedMessageItems).toMatchObject([{ dequeueCount: 0 }]);
});
