import { expect } from 'vitest';
import { refusal } from '../../standins/api.ts';
import { createDatabase } from '../support/database.ts';
import { events, eventually, rows, test } from '../support/world.ts';

test('two syncs on two workers keep one budget, and both wait out each kind of reset header', async ({ world }) => {
  const GAP_MS = 100;
  world.config.ledger = await createDatabase();
  world.config.destinations.braze.rateLimit = { requests: 1000 / GAP_MS, per: '1s' };
  const syncs = [
    await world.addSync('one', { to: { dataType: 'events' } }),
    await world.addSync('two', { to: { dataType: 'events' } }),
  ];
  await Promise.all([world.up(), world.worker()]);
  let files = 0;
  async function load(requestsEach, intercept) {
    const times = [];
    world.braze.intercept = () => intercept(times.push(Date.now()));
    const from = Date.now();
    for (const name of [++files, ++files])
      await Promise.all(syncs.map((sync) => sync.upload(`${name}.json`, events(75 * requestsEach))));
    for (const sync of syncs) for (const run of await sync.ended(files)) expect(run.status).toBe('success');
    return { from, times };
  }

  // A slow machine can only make these take longer. Retries are paced like any other request.
  const paced = await load(8, (n) => (n % 4 === 0 ? refusal(500, 'Oops') : undefined));
  expect(paced.times.length).toBeGreaterThan(40);
  for (const [index, time] of paced.times.entries()) expect(time - paced.from).toBeGreaterThan((index - 1) * GAP_MS);

  for (const headersFor of [
    (until) => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(until / 1000) }),
    (until) => ({ 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.ceil((until - Date.now()) / 1000)) }),
    (until) => ({ 'x-ratelimit-retry-after': String(Math.ceil((until - Date.now()) / 1000)) }),
  ]) {
    // Only one request is told, so the other runs can know only from the shared budget.
    let until = 0;
    const { times } = await load(6, (n) => {
      if (n > 1) return undefined;
      until = Math.ceil(Date.now() / 1000 + 3) * 1000;
      return { ...refusal(429, 'API rate limit exceeded'), headers: headersFor(until) };
    });
    expect(times).toHaveLength(25);
    // The few are those whose turn had been booked before the answer was read.
    expect(times.filter((time) => time < until).length).toBeLessThan(12);
  }
});

test('a huge file holds up neither another sync nor the queue, and a long hold shows in both', async ({ world }) => {
  Object.assign(world.config.destinations.braze, { rateLimit: { requests: 10, per: '1s' }, concurrency: 16 });
  const busy = await world.addSync('busy', { to: { dataType: 'events' } });
  const other = await world.addSync('other');
  await world.up();
  await busy.upload('huge.json', events(100_000));
  await eventually(() => expect(world.attributesOf('u1')).toBeDefined());
  await Promise.all([busy.upload('small.json', events(1)), other.upload('small.json', rows(1))]);
  expect(await other.ended()).toMatchObject([{ status: 'success' }]);
  await eventually(async () => expect(await busy.runs()).toMatchObject([{ status: 'running' }, { status: 'success' }]));
  await busy.queueHolds(1);

  world.braze.intercept = () => ({ ...refusal(429, 'Too many'), headers: { 'x-ratelimit-retry-after': '600' } });
  await busy.waitingFor('rate_limited');
  const requests = world.braze.requests.length;
  await other.upload('held.json', rows(1));
  await other.waitingFor('rate_limited');
  expect(world.braze.requests.slice(requests).filter(({ body }) => body.includes('attributes'))).toEqual([]);
});
