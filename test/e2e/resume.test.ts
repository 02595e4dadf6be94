import { gzipSync, zstdCompressSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect } from 'vitest';
import { createDatabase } from '../support/database.ts';
import { events, eventually, rows, test } from '../support/world.ts';

const EVENT = { name: 'seen', time: '2026-01-01T00:00:00Z' };

function table(label, count) {
  const payload = JSON.stringify({ ...EVENT, properties: { note: 'é\n"quoted"' } }, null, 1);
  return Array.from({ length: count }, (_, n) => ({ external_id: `${label}/${n}`, payload }));
}

const csv = (all) => stringify(all, { header: true });
const jsonl = (all) => all.map((row) => JSON.stringify(row)).join('\n');
const columnsOf = (all) => Object.keys(all[0]).map((name) => ({ name, data: all.map((row) => row[name]) }));
const FORMATS = {
  'a.csv': csv,
  'a.csv.gz': (all) => gzipSync(csv(all)),
  'utf16.csv': (all) => Buffer.from(`\ufeff${csv(all)}`, 'utf16le'),
  'a.jsonl': jsonl,
  'a.jsonl.zst': (all) => zstdCompressSync(jsonl(all)),
  'array.json': (all) => JSON.stringify(all, null, 2),
  'a.parquet': (all) => parquetWriteBuffer({ columnData: columnsOf(all), rowGroupSize: 2500 }),
};

/** Braze applies each request past the first so many, and never answers it. */
function swallowAfter(world, requests) {
  let seen = 0;
  world.braze.intercept = () => (++seen > requests ? { connection: 'hang', applied: true } : undefined);
}

test('after kill -9 another worker goes on inside a file of every format, and with the queue', async ({ world }) => {
  const [ROWS, KILLED_AT, WINDOW] = [6000, 3600, 500];
  const sync = await world.running({ from: { listEvery: 'off' }, to: { dataType: 'events', resendWindow: WINDOW } });
  const names = Object.keys(FORMATS);
  const { arrivals } = world.countArrivals();
  const stuck = new Set();
  world.braze.intercept = ({ body }) => {
    const [name, n] = JSON.parse(body).events[0].external_id.split('/');
    if (n < KILLED_AT) return undefined;
    stuck.add(name);
    return { connection: 'hang', applied: true };
  };
  for (const name of names) await sync.upload(name, FORMATS[name](table(name, ROWS)));
  await eventually(() => expect(stuck.size).toBe(names.length));
  await sync.worker.end('SIGKILL');
  world.braze.intercept = undefined;
  await sync.upload('later.json', events(1));
  await world.worker();

  const runs = await sync.ended(names.length + 1);
  await sync.queueHolds(0);
  expect(arrivals.size).toBe(names.length * ROWS + 1);
  for (const name of names) {
    const run = runs.find(({ file }) => file === sync.folder + name);
    const repeats = table(name, ROWS).reduce((sum, row) => sum + arrivals.get(row.external_id) - 1, 0);
    expect(run).toMatchObject({ status: 'success', read: ROWS, delivered: ROWS });
    expect(repeats, name).toBeGreaterThan(0);
    expect(run.resent, name).toBeGreaterThanOrEqual(repeats);
    expect(run.resent, name).toBeLessThanOrEqual(WINDOW);
  }
  expect(world.smtp.mail).toEqual([]);
});

test('a crash sets Canvas triggers in doubt aside, and messages nobody twice', async ({ world }) => {
  world.braze.canvases.set('welcome', 'active');
  const sync = await world.running({ to: { dataType: 'canvas-triggers', canvasId: 'welcome', resendWindow: 200 } });
  const { arrivals, repeats } = world.countArrivals();
  swallowAfter(world, 10);
  await sync.upload(
    'a.csv',
    `external_id,properties\n${Array.from({ length: 1500 }, (_, n) => `u${n + 1},{}\n`).join('')}`,
  );
  await eventually(() => expect(arrivals.size).toBeGreaterThan(500));
  await sync.worker.end('SIGKILL');
  world.braze.intercept = undefined;
  await world.worker();

  const [run] = await sync.ended();
  const rejects = await sync.rejects();
  expect(run).toMatchObject({ status: 'partial', read: 1500, rejected: rejects.length, resent: 0 });
  expect(new Set(rejects.map(({ code }) => code))).toEqual(new Set(['in_doubt']));
  expect(rejects.length).toBeLessThanOrEqual(200);
  expect(repeats()).toBe(0);
  expect(new Set([...arrivals.keys(), ...rejects.map(({ row }) => `u${row}`)]).size).toBe(1500);
});

test('SIGTERM hears out the requests in flight, so the next worker repeats nothing', async ({ world }) => {
  const sync = await world.running({ to: { dataType: 'events' } });
  const { arrivals, repeats } = world.countArrivals();
  const stall = world.stallAfter(40);
  await sync.upload('a.json.gz', gzipSync(events(20_000)));
  await stall.reached;
  const exit = sync.worker.end('SIGTERM');
  await sync.worker.printed('Draining');
  stall.release();
  expect((await exit).status).toBe(0);
  expect(arrivals.size).toBeLessThan(20_000);
  expect(await sync.runs()).toMatchObject([{ status: 'running', delivered: arrivals.size }]);

  await world.worker();
  expect(await sync.ended()).toMatchObject([{ status: 'success', delivered: 20_000, resent: 0 }]);
  expect([arrivals.size, repeats()]).toEqual([20_000, 0]);
});

test('a frozen worker that wakes after its run was taken over sends and changes nothing', async ({ world }) => {
  world.config.ledger = await createDatabase();
  world.config.destinations.braze.concurrency = 2;
  const sync = await world.running({ to: { resendWindow: 1000 } });
  const { arrivals, repeats } = world.countArrivals();
  const stall = world.stallAfter(10);
  await sync.upload('a.json', rows(5000));
  await stall.reached;
  // With both of its requests at Braze, none is left in a buffer to go out later.
  await eventually(() => expect(world.braze.requests.filter(({ body, status }) => body && !status)).toHaveLength(2));
  sync.worker.child.kill('SIGSTOP');
  stall.release();
  await world.worker();
  const [run] = await sync.ended();
  expect(run).toMatchObject({ status: 'success', delivered: 5000 });
  expect(arrivals.size).toBe(5000);
  expect(repeats()).toBeLessThanOrEqual(run.resent);

  const requests = world.braze.requests.length;
  sync.worker.child.kill('SIGCONT');
  await sync.worker.printed('Another attempt has taken over');
  expect((await sync.worker.end('SIGTERM')).status).toBe(0);
  expect(world.braze.requests).toHaveLength(requests);
  expect(await sync.runs()).toEqual([run]);
  expect((await sync.status()).waitingFor).toEqual([]);
});
