import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect } from 'vitest';
import { startLocalTemporal } from '../../src/workers/local-temporal.ts';
import { refusal } from '../../standins/api.ts';
import { startLink } from '../../standins/link.ts';
import { freePort } from '../../standins/listen.ts';
import { createDatabase } from '../support/database.ts';
import { events, eventually, rows, test } from '../support/world.ts';

const IMPATIENT = { notify: { waitingFor: '1s', recovery: true }, to: { dataType: 'events' } };

async function linkTo(world, url) {
  const link = await startLink(url);
  world.cleanups.push(link.cut);
  return link;
}

/** Has Braze give this answer to everything, until the returned function is called. */
function answerAll(world, interception) {
  world.braze.intercept = () => interception;
  return () => {
    world.braze.intercept = undefined;
  };
}

async function expectCalm(sync, files) {
  for (const run of await sync.ended(files)) expect(run).toMatchObject({ status: 'success', rejected: 0 });
  await sync.queueHolds(0);
  await eventually(async () => expect((await sync.status()).waitingFor).toEqual([]));
}

/** One email when the wait has lasted, and one when it is over. */
async function expectToldOnce(world, code) {
  const waiting = (await world.mail(2)).map(({ subject }) => subject.includes(`waiting (${code})`));
  expect(waiting).toEqual([true, false]);
}

for (const [what, code, begin] of [
  ['cannot be reached', 'unreachable', (_, link) => link.cut().then(() => link.mend)],
  ['answers 503', 'server_error', (world) => answerAll(world, refusal(503, 'Unavailable'))],
  ['answers 403', 'permission_denied', (world) => answerAll(world, refusal(403, 'Access Denied'))],
]) {
  test(`while Braze ${what}, files wait, status says why, and people are told once`, async ({ world }) => {
    const link = await linkTo(world, world.braze.url);
    world.config.destinations.braze.url = link.url;
    const sync = await world.running(IMPATIENT);
    const { arrivals } = world.countArrivals();
    const end = await begin(world, link);
    for (const name of ['a', 'b']) await sync.upload(`${name}.json`, events(200).replaceAll('"u', `"${name}`));
    await sync.waitingFor(code);
    await world.mail(1);
    expect((await sync.cli('status')).stdout).toContain(`(${code}): Braze`);
    expect(await sync.runs()).toMatchObject(Array(2).fill({ status: 'running', read: 0 }));
    await sync.queueHolds(2);

    await end();
    await expectCalm(sync, 2);
    expect(arrivals.size).toBe(400);
    await expectToldOnce(world, code);
  });
}

test('a key revoked in mid-file needs only a restart with the new one', async ({ world }) => {
  const sync = await world.running(IMPATIENT);
  const { arrivals, repeats } = world.countArrivals();
  world.braze.intercept = () => void (arrivals.size >= 1000 && world.braze.apiKeys.delete(world.braze.apiKey));
  await sync.upload('a.json', events(3000));
  await sync.waitingFor('invalid_api_key');
  await world.mail(1);

  world.braze.apiKeys.set('rotated', 'all');
  world.config.destinations.braze.apiKey = 'rotated';
  await world.save();
  expect((await sync.worker.end()).status).toBe(0);
  await world.worker();
  await expectCalm(sync, 1);
  expect([arrivals.size, repeats(), (await sync.runs())[0].resent]).toEqual([3000, 0, 0]);
  await expectToldOnce(world, 'invalid_api_key');
});

test('one stuck file is one incident, however many others load past it', async ({ world }) => {
  const sync = await world.running(IMPATIENT);
  world.braze.intercept = ({ body }) => (body.includes('stuck') ? refusal(500, 'Oops') : undefined);
  await sync.upload('stuck.json', events(1, 'stuck'));
  const wait = await sync.waitingFor('server_error');
  await world.mail(1);
  await sync.upload('fine.json', events(1));
  await sync.queueHolds(1);
  expect((await sync.status()).waitingFor).toEqual([wait]);
});

test('without its ledger a sync stops sending, says why, and goes on when the ledger is back', async ({ world }) => {
  const link = await linkTo(world, await createDatabase());
  world.config.ledger = link.url;
  const sync = await world.running({ ...IMPATIENT, to: { dataType: 'events', resendWindow: 1000 } });
  const { arrivals, repeats } = world.countArrivals();
  const stall = world.stallAfter(20);
  await sync.upload('a.json', events(10_000));
  await stall.reached;
  await link.cut();
  stall.release();
  await sync.upload(
    'b.json',
    rows(
      1,
      () => ({ name: 'late', time: '2026-01-01T00:00:00Z' }),
      () => 'late',
    ),
  );
  await world.mail(1);
  expect(await sync.cli('status')).toMatchObject({ status: 0, stdout: expect.stringContaining('ledger_unavailable') });
  expect(await sync.cli('runs')).toMatchObject({ status: 1, stderr: expect.stringContaining('The ledger cannot') });
  expect((await sync.status()).waitingFor).toMatchObject([{ code: 'ledger_unavailable' }]);
  expect(arrivals.size).toBeLessThanOrEqual(20 * 75 + 1000);

  await link.mend();
  await expectCalm(sync, 2);
  expect([arrivals.size, repeats()]).toEqual([10_001, 0]);
  await expectToldOnce(world, 'ledger_unavailable');
});

test('while another process locks the SQLite ledger, a sync says so, and goes on afterwards', async ({ world }) => {
  const sync = await world.running({ ...IMPATIENT, from: { visibilityTimeout: '2s' } });
  using other = new DatabaseSync(join(world.folder, '.headgate/ledger.db'), { timeout: 60_000 });
  other.exec('begin immediate');
  await sync.upload('a.json', events(1));
  await world.mail(1);
  expect((await sync.cli('runs')).status).toBe(0);
  expect((await sync.waitingFor('ledger_unavailable')).message).toContain('locked');

  other.exec('rollback');
  await expectCalm(sync, 1);
  await expectToldOnce(world, 'ledger_unavailable');
});

test('without Temporal a sync says why, and goes on when Temporal has restarted', async ({ world }) => {
  const options = { dbFile: join(world.folder, 'temporal.db'), port: await freePort() };
  let temporal = await startLocalTemporal(options);
  world.cleanups.push(() => temporal.close());
  world.config.temporal.address = temporal.address;
  const sync = await world.running(IMPATIENT);
  const { arrivals, repeats } = world.countArrivals();
  const stall = world.stallAfter(20);
  await sync.upload('a.json', events(10_000));
  await stall.reached;
  await temporal.close();
  stall.release();
  await sync.upload('b.json', events(1).replace('u1', 'late'));
  await world.mail(1);
  expect(await sync.cli('status')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('temporal_unreachable'),
  });

  temporal = await startLocalTemporal(options);
  await expectCalm(sync, 2);
  expect([arrivals.size, repeats()]).toEqual([10_001, 0]);
  await expectToldOnce(world, 'temporal_unreachable');
});

test('without the mail server files load, and a flood of bad ones is told of later in one digest', async ({
  world,
}) => {
  const BAD = 30;
  const sync = await world.running({ to: { dataType: 'events' } });
  await world.smtp.close();
  for (let n = 0; n < BAD; n++) await sync.upload(`bad-${n}.csv`, 'no,such\n1,2\n');
  await sync.upload('good.json', events(1));
  expect((await sync.ended(BAD + 1)).filter(({ status }) => status === 'success')).toHaveLength(1);
  await eventually(async () => expect((await sync.status()).waitingFor[0].message).toMatch(/mail|smtp/i));

  await world.smtp.restart();
  const [digest] = await world.mail(1);
  expect(digest.subject).toContain(`${BAD} failed`);
  expect(digest.text).toContain(`${BAD - 10} more`);
  await eventually(async () => expect((await sync.status()).waitingFor).toEqual([]));
  await sync.queueHolds(BAD);
});
