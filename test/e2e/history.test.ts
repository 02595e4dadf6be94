import { cp, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startBraze } from '../../standins/braze/index.ts';
import { nextSecond, outline, user } from '../support/blobs.ts';
import { eventually, test } from '../support/world.ts';

const refusal = (text) => ({ status: 1, stderr: expect.stringContaining(text) });

test('a renamed sync, and one with a new destination, neither resend nor skip until told to', async ({ world }) => {
  const sync = await world.running({ from: { settle: '0s' } });
  const { arrivals } = world.countArrivals();
  await sync.upload('a.json', user('a'));
  await sync.queueHolds(0);
  await sync.worker.end();

  const oldName = sync.name;
  world.config.syncs = { [`new-${world.id}`]: sync.settings };
  sync.name = `new-${world.id}`;
  await world.save();
  await sync.upload('b.json', user('b'), { event: false });
  const worker = await world.worker();
  expect(await sync.cli('start')).toMatchObject(refusal(`--adopt ${oldName}`));
  expect((await sync.cli('start', '--adopt', oldName)).status).toBe(0);
  expect(outline(await sync.ended(2))).toEqual(['a.json success', 'b.json success']);
  await worker.end();

  const production = await startBraze();
  world.cleanups.push(() => production.close());
  world.config.destinations.braze.url = production.url;
  sync.settings.from.since = '2026-01-01';
  await world.save();
  await world.worker();
  await sync.waitingFor('sync_changed');
  expect(await sync.cli('start')).toMatchObject(refusal('--fresh'));
  expect(production.profiles.find({ external_id: 'a' })).toBeUndefined();
  expect((await sync.cli('start', '--fresh')).status).toBe(0);
  await sync.ended(2);
  for (const id of ['a', 'b']) expect(production.profiles.find({ external_id: id }).attributes).toEqual({ n: 1 });
  expect(Object.fromEntries(arrivals)).toEqual({ a: 1, b: 1 });
});

test('a worker with another ledger refuses the work and says why, and the right one takes over beside it', async ({
  world,
}) => {
  const sync = await world.running({ notify: { waitingFor: '1s' } });
  await sync.worker.end();
  const otherHost = join(world.folder, 'other-host');
  await mkdir(otherHost);
  await cp(join(world.folder, 'headgate.yaml'), join(otherHost, 'headgate.yaml'));
  await world.worker(otherHost);
  const { arrivals, repeats } = world.countArrivals();
  await sync.upload('0.json', user('u0'));
  expect((await sync.waitingFor('wrong_ledger')).message).toContain('must share one PostgreSQL ledger');
  await world.mail(1);
  expect(arrivals.size).toBe(0);

  await world.worker();
  await sync.upload('1.json', user('u1'));
  await sync.ended(2);
  await sync.queueHolds(0);
  expect([arrivals.size, repeats(), world.smtp.mail.length]).toEqual([2, 0, 1]);
});

test('a ledger restored from an older backup sends nothing until it is adopted', async ({ world }) => {
  const sync = await world.running({ from: { settle: '0s' } });
  const [ledger, backup] = ['.headgate', 'backup'].map((name) => join(world.folder, name));
  const { arrivals } = world.countArrivals();
  await world.client.pause(sync.name);
  await cp(ledger, backup, { recursive: true });
  await world.client.resume(sync.name);
  await sync.upload('forgotten.json', user('forgotten'));
  await sync.queueHolds(0);
  await sync.worker.end();

  sync.settings.from.since = await nextSecond();
  await world.save();
  await rm(ledger, { recursive: true });
  await cp(backup, ledger, { recursive: true });
  await sync.upload('new.json', user('new'));
  await world.worker();
  await sync.waitingFor('ledger_restored');
  expect(await sync.cli('start')).toMatchObject(refusal('--adopt'));
  expect(arrivals.has('new')).toBe(false);
  expect((await sync.cli('start', '--adopt')).status).toBe(0);
  await eventually(async () => expect(outline(await sync.runs())).toEqual(['new.json success']));
  expect(Object.fromEntries(arrivals)).toEqual({ forgotten: 1, new: 1 });
});
