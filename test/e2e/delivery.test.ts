import { expect } from 'vitest';
import { refusal } from '../../standins/api.ts';
import { events, rows, test } from '../support/world.ts';

const line = (row) => `${JSON.stringify(row)}\n`;

test('refused rows are singled out, and a file with too many fails until a retry sends the rest', async ({ world }) => {
  world.config.destinations.braze.concurrency = 1;
  world.braze.addCatalog('shop', { name: 'string' });
  const users = await world.addSync('users');
  const shop = await world.addSync('shop', { to: { dataType: 'catalog', catalog: 'shop' } });
  const byRows = await world.addSync('rows', { to: { dataType: 'events', resendWindow: 500 }, maxRejected: 2 });
  const byShare = await world.addSync('share', { maxRejected: '10%' });
  await world.up();
  const { arrivals, repeats } = world.countArrivals();
  const prefixed = (prefix) => (n) => `${prefix}${n}`;

  // A 201 with an error at index 1 of 3.
  world.braze.blockedIds.add('a2');
  await users.upload('a.json', rows(3, undefined, prefixed('a')));
  expect(await users.ended()).toMatchObject([{ status: 'partial', delivered: 2, rejected: 1 }]);
  expect(await users.rejects()).toMatchObject([{ row: 2 }]);
  expect([...arrivals.keys()]).toEqual(['a1', 'a3']);

  // One item has the whole batch refused, and the answer does not say which.
  world.braze.intercept = ({ body }) => (body.includes('"i17"') ? refusal(400, 'Invalid Request') : undefined);
  await shop.upload(
    'a.json',
    Array.from({ length: 60 }, (_, n) => line({ id: `i${n + 1}`, payload: { name: 'x' } })).join(''),
  );
  expect(await shop.ended()).toMatchObject([{ status: 'partial', delivered: 59, rejected: 1 }]);
  expect(await shop.rejects()).toMatchObject([{ row: 17 }]);
  expect(world.braze.catalogs.get('shop').items.size).toBe(59);

  for (const id of ['b1', 'b2', 'u10', 'u20', 'u30', 'c1', 'c2', 'd1']) world.braze.blockedIds.add(id);
  await users.upload('b.json', rows(2, undefined, prefixed('b')));
  await byRows.upload('a.json', events(5000));
  await byShare.upload('1-over.json', rows(10, undefined, prefixed('c')));
  await byShare.upload('2-at.json', rows(10, undefined, prefixed('d')));
  expect((await users.ended(2))[1]).toMatchObject({ status: 'failed', errorCode: 'all_rejected', rejected: 2 });
  const [stopped] = await byRows.ended();
  expect(stopped).toMatchObject({ status: 'failed', errorCode: 'too_many_rejected', rejected: 3 });
  expect(stopped.delivered).toBeLessThan(500);
  expect(await byShare.ended(2)).toMatchObject([
    { status: 'failed', errorCode: 'too_many_rejected', delivered: 8 },
    { status: 'partial', delivered: 9 },
  ]);
  await Promise.all([users, byRows, byShare].map((sync) => sync.queueHolds(1)));

  world.braze.blockedIds.clear();
  for (const sync of [users, byRows]) expect(await sync.cli('retry', '--wait')).toMatchObject({ status: 0 });
  expect((await users.runs())[1]).toMatchObject({ status: 'success', delivered: 2, rejected: 0 });
  expect(await byRows.runs()).toMatchObject([{ status: 'success', read: 5000, delivered: 5000, resent: 0 }]);
  expect(await byRows.rejects()).toEqual([]);
  expect([arrivals.size, repeats()]).toEqual([2 + 59 + 2 + 5000 + 8 + 9, 0]);
  await Promise.all([users, byRows].map((sync) => sync.queueHolds(0)));
});

test("a user's updates go one at a time and in file order, through retries", async ({ world }) => {
  const sync = await world.running();
  const seen = new Map();
  world.braze.onApplied = ({ object }) =>
    seen.set(object.external_id, [...(seen.get(object.external_id) ?? []), object.n]);
  const faults = [refusal(500, 'Oops'), { connection: 'reset', applied: true }, { connection: 'reset' }];
  let requests = 0;
  world.braze.latencyMs = 10;
  world.braze.intercept = () => (++requests % 7 === 0 ? faults[requests % 3] : undefined);
  await sync.upload(
    'a.json',
    rows(4000, undefined, (n) => `u${n % 400}`),
  );

  const [run] = await sync.ended();
  const arrivals = [...seen.values()].flat();
  expect(run).toMatchObject({ status: 'success', delivered: 4000 });
  expect(new Set(arrivals).size).toBe(4000);
  expect(arrivals.length).toBeGreaterThan(4000);
  expect(arrivals.length).toBeLessThanOrEqual(4000 + run.resent);
  for (const values of seen.values()) expect(values).toEqual(values.toSorted((a, b) => a - b));
  expect(world.braze.overlaps).toBe(0);
});

test('a time-out, a reset or a 5xx has rows sent again, or with onDoubt: reject set aside', async ({ world }) => {
  world.config.destinations.braze.timeout = '3s';
  const resending = await world.addSync('resend', { to: { dataType: 'events' } });
  const rejecting = await world.addSync('reject', { to: { dataType: 'events', onDoubt: 'reject' } });
  await world.up();
  async function loadWithDoubts(sync) {
    const faults = [{ connection: 'hang' }, { connection: 'reset' }, refusal(503, 'Unavailable')];
    world.braze.intercept = () => (faults.length > 0 ? { ...faults.pop(), applied: true } : undefined);
    const { arrivals, repeats } = world.countArrivals();
    await sync.upload('a.json', events(750));
    const [run] = await sync.ended();
    return { ...run, arrived: arrivals.size, repeats: repeats() };
  }
  expect(await loadWithDoubts(resending)).toMatchObject({ status: 'success', arrived: 750, repeats: 225, resent: 225 });
  expect(await loadWithDoubts(rejecting)).toMatchObject({ rejected: 225, arrived: 750, repeats: 0, resent: 0 });

  const { repeats, arrivals } = world.countArrivals();
  expect(await rejecting.cli('replay')).toMatchObject({ status: 2, stderr: expect.stringContaining('in doubt') });
  expect((await rejecting.cli('replay', '--yes', '--wait')).status).toBe(0);
  expect([arrivals.size, repeats()]).toEqual([225, 0]);
});
