import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import { eventually, jsonLines, rows, test } from '../support/world.ts';

const SAMPLES = join(import.meta.dirname, '../../../shared/samples/braze');

test("Braze's own six files arrive with their values, and leave the queues empty", async ({ world, skip }) => {
  skip(!existsSync(SAMPLES), `Braze's sample files are not at ${SAMPLES}`);
  world.braze.addCatalog('products', { product_name: 'string', price: 'number' });
  const attributes = await world.addSync('attributes');
  const events = await world.addSync('events', { to: { dataType: 'events' } });
  const purchases = await world.addSync('purchases', { to: { dataType: 'purchases' } });
  const catalog = await world.addSync('catalog', { to: { dataType: 'catalog', catalog: 'products' } });
  await world.spawn('up').printed(`${catalog.name} is active`);
  const load = async (sync, file, count) => {
    const bytes = await readFile(join(SAMPLES, file));
    await sync.upload(file, bytes);
    const run = (await sync.ended(count)).at(-1);
    expect(run).toMatchObject({ file: sync.folder + file, status: 'success', rejected: 0, resent: 0, error: null });
    await sync.queueHolds(0);
    return { run, text: bytes.toString() };
  };
  const profile = (id) => world.braze.profiles.find({ external_id: id });

  const json = await load(attributes, 'attributes_sample.json', 1);
  expect(json.run.delivered).toBe(jsonLines(json.text).length);
  for (const { external_id, payload } of jsonLines(json.text))
    expect(profile(external_id).attributes).toEqual(JSON.parse(payload));

  const csv = await load(attributes, 'attributes_sample.csv', 2);
  expect(csv.run.delivered).toBe(parse(csv.text).length - 1);
  for (const [id, payload] of parse(csv.text).slice(1)) expect(profile(id).attributes).toEqual(JSON.parse(payload));

  const { run } = await load(attributes, 'attributes_sample.parquet', 3);
  const expected = await world.duckdb(
    `select external_id as id, payload as payload from '${join(SAMPLES, 'attributes_sample.parquet')}'`,
  );
  expect(run.delivered).toBe(expected.length);
  for (const { id, payload } of expected) expect(profile(id).attributes).toMatchObject(JSON.parse(payload));

  for (const [sync, file, kind] of [
    [events, 'custom_events_sample.json', 'events'],
    [purchases, 'purchases_sample.json', 'purchases'],
  ]) {
    const { text } = await load(sync, file, 1);
    for (const { external_id, payload } of jsonLines(text))
      expect(profile(external_id)[kind]).toEqual([JSON.parse(payload)]);
  }

  await load(catalog, 'catalog_sample.csv', 1);
  expect([...world.braze.catalogs.get('products').items.values()]).toEqual([
    { id: '85', product_name: 'Product 85', price: 85.85 },
    { id: '1', product_name: 'Product 1', price: 1.01 },
  ]);
  expect(world.smtp.mail).toEqual([]);
});

test('bad rows are rejected with their reasons, the rest loads, and one email tells of it without the data', async ({
  world,
}) => {
  world.braze.blockedIds.add('blocked');
  const sync = await world.running();
  const lines = [
    'external_id,payload',
    '9007199254740993,"{""balance"":9007199254740993}"',
    'broken,"{""confidential"":"',
    'blocked,"{""confidential"":1}"',
    'too,many,cells',
    '007,"{""tier"":""gold""}"',
  ];
  await sync.upload('users.csv', lines.join('\n'));
  const [run] = await sync.ended();
  await sync.queueHolds(0);

  expect(JSON.stringify(world.attributesOf('9007199254740993'))).toBe('{"balance":9007199254740993}');
  expect(world.attributesOf('007')).toEqual({ tier: 'gold' });
  expect(jsonLines((await sync.cli('runs', '--json')).stdout)).toEqual([
    expect.objectContaining({
      id: run.id,
      sync: sync.name,
      file: 'main/users.csv',
      status: 'partial',
      read: 5,
      delivered: 2,
      unchanged: 0,
      rejected: 3,
    }),
  ]);
  const rejects = await sync.cli('rejects', '--json');
  expect(rejects.status).toBe(0);
  expect(jsonLines(rejects.stdout)).toEqual(
    [2, 3, 4].map((row) => ({
      run: run.id,
      file: 'main/users.csv',
      row,
      code: expect.stringMatching(/^[a-z_]+$/),
      message: expect.any(String),
      raw: lines[row],
    })),
  );
  const [mail] = await world.mail(1);
  expect(mail.recipients).toEqual(['data@example.com']);
  expect(mail.subject).toContain('main/users.csv loaded with 3 of 5 rows rejected');

  const [child] = JSON.parse(
    await world.temporal(
      'workflow',
      'list',
      '--query',
      `TaskQueue='${world.id}' and WorkflowType='fileWorkflow'`,
      '-o',
      'json',
    ),
  );
  const histories = await Promise.all([child.execution.workflowId, `sync/${sync.name}`].map((id) => world.history(id)));
  expect(histories[0]).toContain('main/users.csv');
  for (const text of [mail.text, sync.worker.stderr, ...histories]) {
    for (const secret of ['confidential', world.braze.apiKey, world.azurite.key]) expect(text).not.toContain(secret);
  }
});

test('an unreadable file fails, keeps its message, is told of once, and blocks nothing', async ({ world }) => {
  const sync = await world.running({ from: { visibilityTimeout: '1s' } });
  await sync.upload('1-bad.csv', 'external_id,name\nu1,Ann\n');
  await sync.upload('2-empty.csv', '');
  await sync.upload('3-good.json', rows(2));
  const runs = await sync.ended(3);
  expect(runs.map(({ status, read }) => [status, read])).toEqual([
    ['failed', 0],
    ['success', 0],
    ['success', 2],
  ]);
  expect(runs[0].error).toContain('payload: columns');
  await sync.queueHolds(1);
  await eventually(async () =>
    expect((await sync.queue.peekMessages()).peekedMessageItems[0]?.dequeueCount).toBeGreaterThan(2),
  );
  expect((await world.mail(1))[0].subject).toContain('1-bad.csv failed');
  expect(await sync.runs()).toHaveLength(3);
  const failed = await world.temporal(
    'workflow',
    'list',
    '--query',
    `TaskQueue='${world.id}' and ExecutionStatus='Failed'`,
  );
  expect(failed).toContain(`file/${sync.name}/1-bad.csv/${runs[0].id}`);

  expect((await sync.cli('dismiss', runs[0].id)).status).toBe(0);
  await sync.queueHolds(0);
  expect((await sync.runs())[0].status).toBe('dismissed');
});

test('user deletes: a PAYLOAD on the last line fails the file first, and too many are held until approved', async ({
  world,
}) => {
  const sync = await world.running({ to: { dataType: 'user-deletes', maxDeletes: 100 } });
  const ids = (count) => Array.from({ length: count }, (_, n) => `{"external_id":"u${n}"}\n`).join('');
  await sync.upload('mixed-up.json', `${ids(20_000)}{"external_id":"last","PayLoad":"{}"}`);
  await sync.upload('many.json', ids(101));
  const [failed, held] = await sync.ended(2);
  expect(failed).toMatchObject({ status: 'failed', read: 0, error: expect.stringContaining('PAYLOAD') });
  expect(held).toMatchObject({ status: 'held', read: 0, error: expect.stringContaining('101 deletes') });
  await eventually(() =>
    expect(world.smtp.mail.map(({ text }) => text).join()).toContain(`headgate approve ${sync.name} ${held.id}`),
  );
  expect(world.braze.deletedUsers).toEqual([]);
  await sync.queueHolds(2);

  expect(await sync.cli('approve', failed.id)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('is failed'),
  });
  expect((await sync.cli('approve', held.id, '--wait')).status).toBe(0);
  expect(world.braze.deletedUsers).toHaveLength(101);
  await sync.queueHolds(1);

  await sync.upload('few.json', ids(100));
  expect((await sync.ended(3))[2]).toMatchObject({ status: 'success', delivered: 100 });
});

test('catalog rows replace, delete and are checked; a held file keeps newer ones behind it', async ({ world }) => {
  world.braze.addCatalog('shop', { name: 'string', price: 'number' });
  const sync = await world.running({ to: { dataType: 'catalog', catalog: 'shop', maxDeletes: 1 } });
  const items = () => Object.fromEntries(world.braze.catalogs.get('shop').items);
  const file = (...lines) => lines.map((line) => JSON.stringify(line)).join('\n');
  await sync.upload(
    '1.json',
    file(
      { id: 'a', payload: { name: 'A', price: 1 } },
      { id: 'a', payload: { name: 'A2' } },
      { id: 'b', payload: { name: 'B' } },
      { id: 'b', payload: {}, deleted: true },
      { id: 'c', payload: { colour: 'red' } },
    ),
  );
  expect((await sync.ended())[0]).toMatchObject({ status: 'partial', delivered: 4, rejected: 1 });
  expect(items()).toEqual({ a: { id: 'a', name: 'A2' } });

  await sync.upload('2.csv', 'ID,PAYLOAD,DELETED\na,{},TRUE\nd,{},1\n');
  await sync.upload('3.json', file({ id: 'a', payload: { name: 'back' } }));
  const [, held] = await eventually(async () => {
    const runs = await sync.runs();
    expect(runs.map(({ status }) => status)).toEqual(['partial', 'held', 'queued']);
    return runs;
  });
  await world.client.approve(sync.name, held.id);
  await sync.ended(3);
  expect(items()).toEqual({ a: { id: 'a', name: 'back' } });
});

test('a paused Canvas is no delivery: the run waits, and goes on when the Canvas does', async ({ world }) => {
  world.braze.canvases.set('welcome', 'paused');
  world.braze.profiles.add({ external_id: 'u1' });
  const sync = await world.running({
    to: { dataType: 'canvas-triggers', canvasId: 'welcome' },
    notify: { waitingFor: '1s' },
  });
  await sync.upload('a.csv', 'EXTERNAL_ID,PROPERTIES\nu1,"{""code"":""007""}"\n');
  expect((await world.mail(1))[0].text).toMatch(/paused/i);
  expect(await sync.runs()).toMatchObject([{ status: 'running', read: 0 }]);
  await sync.queueHolds(1);
  world.braze.canvases.set('welcome', 'active');
  expect((await sync.ended())[0]).toMatchObject({ status: 'success', delivered: 1, resent: 0 });
  expect(world.braze.canvasEntries).toEqual([
    { canvasId: 'welcome', user: { external_id: 'u1' }, context: { code: '007' } },
  ]);
});
