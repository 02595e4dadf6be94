import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect } from 'vitest';
import { startHclCdp } from '../../standins/hcl-cdp/index.ts';
import { eventually, jsonLines, test } from '../support/world.ts';

const TARGET = { userIdField: 'user_id', eventNameField: 'event', primaryIdentifier: 'identity' };
const SERVER_ERROR = { status: 500, body: { message: 'Internal server error' } };

/** A CDP, and a sync into it that is not started yet. */
async function cdpSync(world, { connection, to, ...settings } = {}) {
  const cdp = await startHclCdp();
  world.cleanups.push(() => cdp.close());
  const { url, apiKey, passKey } = cdp;
  world.config.destinations.cdp = { type: 'hcl-cdp', url, apiKey, passKey, ...connection };
  const sync = await world.addSync('main', {
    ...settings,
    to: { destination: 'cdp', dataType: undefined, ...TARGET, ...to },
  });
  return { cdp, sync };
}

function clicks(count, userOf = (n) => `u${n}`) {
  return `user_id,event,n\n${Array.from({ length: count }, (_, n) => `${userOf(n + 1)},click,${n + 1}\n`).join('')}`;
}

const sentBy = (user, { body }) => JSON.parse(body).identity === user;

async function trackingOf(sync, ...args) {
  return parse((await sync.cli('tracking', ...args)).stdout, { columns: true });
}

/** Keeps requests waiting until `release`, once this many have been let through. */
function stallAfter(cdp, requests) {
  const gate = Promise.withResolvers();
  cdp.intercept = () => (cdp.requests.length > requests ? gate.promise : undefined);
  return () => gate.resolve();
}

test('CSV, JSON Lines and Parquet arrive exactly, as preview shows, and check creates nothing', async ({ world }) => {
  const { cdp, sync } = await cdpSync(world);
  await world.up();
  expect(await sync.cli('check')).toMatchObject({ status: 0, stdout: expect.stringContaining('HCL CDP') });
  expect(cdp.count).toBe(0);

  const csv = '\uFEFFsku, User_ID ,EVENT,__proto__,type\r\n007,9007199254740993,csv,"a,""b""",é\r\n';
  const parquet = join(world.folder, 'c.parquet');
  await world.duckdb(
    `copy (select 9007199254740993 as user_id, 'parquet' as event, -12345.67::decimal(29,2) as total, date '1969-12-31' as born, null::text as note) to '${parquet}'`,
  );
  await sync.upload('a.csv', csv);
  await sync.upload('b.jsonl', '{"user_id":"007","event":"json","id":9007199254740993,"cart":{"n":[1.10]},"x":null}\n');
  await sync.upload('c.parquet', await readFile(parquet));
  await sync.upload('d.csv', 'customer,event\nu1,seen\n');
  const runs = await sync.ended(4);

  expect(runs.map(({ status }) => status)).toEqual(['success', 'success', 'success', 'failed']);
  expect(runs[3].error).toContain('`userIdField`');
  const bodies = cdp.requests.filter(({ status }) => status === 200).map(({ body }) => body);
  expect(bodies.sort()).toEqual([
    '{"type":"track","eventname":"csv","identity":"9007199254740993","properties":{"sku":"007","__proto__":"a,\\"b\\"","type":"é"}}',
    '{"type":"track","eventname":"json","identity":"007","properties":{"id":9007199254740993,"cart":{"n":[1.10]},"x":null}}',
    '{"type":"track","eventname":"parquet","identity":"9007199254740993","properties":{"total":-12345.67,"born":"1969-12-31","note":null}}',
  ]);
  await sync.queueHolds(1);

  await writeFile(join(world.folder, 'a.csv'), `Clicks of the day\r\n${csv.slice(1)}`);
  const preview = await sync.cli('preview', 'a.csv', '--json');
  expect(jsonLines(preview.stdout)).toEqual([{ row: 1, record: JSON.parse(bodies[0]) }]);
});

test('the tracking CSV has every success and error, and a 500 is tried again', async ({ world }) => {
  const { cdp, sync } = await cdpSync(world);
  await world.up();
  const troubles = { flaky: [SERVER_ERROR], bad: [{ status: 400, body: { message: '=Bad "sku", sorry' } }] };
  cdp.intercept = ({ body }) => troubles[JSON.parse(body).identity]?.shift();
  await sync.upload('a.csv', 'user_id,event\ngood,seen\nflaky,seen\nbad,seen\n,seen\n');
  expect(await sync.ended()).toMatchObject([{ status: 'partial', read: 4, delivered: 2, rejected: 2, resent: 1 }]);
  expect((await sync.rejects()).map(({ row, code }) => [row, code])).toEqual([
    [3, 'hcl_rejected'],
    [4, 'missing_identifier'],
  ]);

  const records = (await trackingOf(sync)).sort((a, b) => a.row - b.row);
  const idOf = (user) => cdp.events.find(({ body }) => body.identity === user).id;
  expect(Object.keys(records[0]).slice(0, 5)).toEqual(['status_message', 'statusCode', 'message', 'id', 'timestamp']);
  expect(records.map((record) => [record.row, ...Object.values(record).slice(0, 4)])).toEqual([
    ['1', 'Success', '200', 'Data Processed successfully', idOf('good')],
    ['2', 'Error', '500', 'Internal server error', ''],
    ['2', 'Success', '200', 'Data Processed successfully', idOf('flaky')],
    ['3', 'Error', '400', `'=Bad "sku", sorry`, ''],
  ]);
  for (const { timestamp } of records) expect(new Date(timestamp).toISOString()).toBe(timestamp);
  expect(await trackingOf(sync, '--errors')).toHaveLength(2);
});

test('after `retries` it emails and waits, and the advice gets past a row that always fails', async ({ world }) => {
  const { cdp, sync } = await cdpSync(world, { connection: { retries: 2 }, notify: { waitingFor: '1h' } });
  const worker = await world.up();
  cdp.intercept = (request) => (sentBy('u2', request) ? SERVER_ERROR : undefined);
  await sync.upload('a.csv', clicks(5));
  const [mail] = await world.mail(1);
  expect(cdp.requests.filter(({ status }) => status === 500).length).toBeGreaterThanOrEqual(3);
  expect(mail.text).toMatch(/HTTP 500.*onDoubt: reject/s);
  for (const secret of [cdp.apiKey, cdp.passKey]) expect(mail.text + worker.stderr).not.toContain(secret);
  expect(await sync.runs()).toMatchObject([{ status: 'running', rejected: 0 }]);
  await sync.queueHolds(1);

  await worker.end();
  sync.settings.to.onDoubt = 'reject';
  await world.save();
  await world.worker();
  expect(await sync.ended()).toMatchObject([{ status: 'partial', delivered: 4, rejected: 1 }]);
  expect(await sync.rejects()).toMatchObject([{ row: 2, code: 'in_doubt' }]);
  expect(cdp.count).toBe(4);
});

test('refused keys reject nothing: the run waits, and every row arrives once afterwards', async ({ world }) => {
  const { cdp, sync } = await cdpSync(world, { connection: { concurrency: 2 } });
  await world.up();
  const { passKey } = cdp;
  cdp.passKey = 'rotated';
  await sync.upload('a.csv', clicks(50));
  expect((await sync.waitingFor('invalid_api_key')).message).toContain('`passKey`');
  cdp.passKey = passKey;
  expect(await sync.ended()).toMatchObject([{ status: 'success', delivered: 50, resent: 0 }]);
  expect(cdp.count).toBe(50);
});

test("one user's events arrive in file order, and a killed worker repeats at most ten batches", async ({ world }) => {
  const { cdp, sync } = await cdpSync(world, { to: { batchSize: 20 } });
  const worker = await world.up();
  await sync.upload(
    'a.csv',
    clicks(600, (n) => `u${n % 7}`),
  );
  await sync.ended();
  expect(cdp.count).toBe(600);
  for (const events of Map.groupBy(cdp.events, ({ body }) => body.identity).values()) {
    const order = events.map(({ body }) => Number(body.properties.n));
    expect(order).toEqual(order.toSorted((a, b) => a - b));
  }

  const stallAt = cdp.requests.length + 500;
  cdp.intercept = () => (cdp.requests.length > stallAt ? { connection: 'hang', applied: true } : undefined);
  await sync.upload(
    'b.csv',
    clicks(1000, (n) => `v${n}`),
  );
  await eventually(() => expect(cdp.requests.length).toBeGreaterThan(stallAt));
  await worker.end('SIGKILL');
  cdp.intercept = undefined;
  await world.worker();
  const [, run] = await sync.ended(2);
  expect(run).toMatchObject({ status: 'success', delivered: 1000 });
  expect(new Set(cdp.events.slice(600).map(({ body }) => body.identity)).size).toBe(1000);
  expect(cdp.count - 1600).toBeGreaterThan(0);
  expect(cdp.count - 1600).toBeLessThanOrEqual(run.resent);
  expect(run.resent).toBeLessThanOrEqual(200);
  expect(cdp.overlaps).toBe(0);
});

test('`maxFiles` files load at once, each with `concurrency` requests in flight', async ({ world }) => {
  const { cdp, sync } = await cdpSync(world, { connection: { concurrency: 3 }, to: { maxFiles: 2 } });
  await world.up();
  const before = cdp.requests.length;
  const release = stallAfter(cdp, before);
  for (const file of ['a', 'b', 'c'])
    await sync.upload(
      `${file}.csv`,
      clicks(10, (n) => file + n),
    );
  await eventually(async () => {
    expect((await sync.runs()).map(({ status }) => status).sort()).toEqual(['queued', 'running', 'running']);
    expect(cdp.requests).toHaveLength(before + 6);
  });
  release();
  await sync.ended(3);
  expect(cdp.count).toBe(30);
});

test("Azure's missing file, 403, 404 and 503 each name their remedy, and the load goes on", async ({ world }) => {
  const { cdp, sync } = await cdpSync(world);
  const worker = await world.up();
  await worker.end();
  await sync.upload('gone.csv', clicks(1));
  await sync.blob('gone.csv').delete();
  await world.worker();
  expect(await sync.ended()).toMatchObject([{ status: 'failed', error: expect.stringContaining('Upload it again') }]);

  world.guard.revoked.add('blob-reader');
  await sync.upload('a.csv', clicks(3));
  expect((await sync.waitingFor('azure_role_missing')).message).toContain('Assign the role "Storage Blob Data Reader"');
  world.guard.setOutage('busy');
  world.guard.revoked.clear();
  expect((await sync.waitingFor('azure_unreachable')).message).toContain('503 ServerBusy');
  world.guard.setOutage(undefined);
  expect((await sync.ended(2))[1]).toMatchObject({ status: 'success', delivered: 3, resent: 0 });
  expect(cdp.count).toBe(3);

  const { lake } = world.config.sources;
  const wrongKey = lake.connectionString.replace(world.azurite.key, Buffer.alloc(64).toString('base64'));
  for (const [change, remedy] of [
    [{ container: 'misspelt' }, "correct the source's container"],
    [{ connectionString: wrongKey }, 'check the account key'],
  ]) {
    world.config.sources.lake = { ...lake, ...change };
    await world.save();
    expect(await sync.cli('check')).toMatchObject({ status: 1, stdout: expect.stringContaining(remedy) });
  }
});
