import { expect } from 'vitest';
import { eventually, test } from '../support/world.ts';

const COLUMNS = { to: { payload: 'columns' } };

function csv(count) {
  return `external_id,ssn,tier\n${Array.from({ length: count }, (_, n) => `u${n},secret-${n},gold\n`).join('')}`;
}

test('a worker that lacks a mask or a drop halts its file and sends nothing, until a person adopts its config', async ({
  world,
}) => {
  world.config.destinations.braze.hashSalt = 'salt';
  const sync = await world.running({ to: { ...COLUMNS.to, resendWindow: 75 } });
  const stall = world.stallAfter(0);
  await sync.upload('1.csv', csv(1500));
  await stall.reached;
  world.braze.intercept = undefined;
  sync.settings.fields = { ssn: { drop: true }, tier: { mask: 'hash' } };
  await world.save();
  await world.client.start(sync.name);
  stall.release();
  expect((await sync.waitingFor('concealment_lost')).message).toMatch(/ssn, tier|tier, ssn/);
  expect(world.attributesOf('u300')).toBeUndefined();

  const [current] = await Promise.all([world.worker(), sync.worker.end()]);
  await world.client.approve(sync.name, (await sync.ended())[0].id);
  expect((await sync.ended())[0]).toMatchObject({ status: 'success', delivered: 1500, resent: 0 });
  expect(world.attributesOf('u300')).toEqual({ tier: expect.stringMatching(/^.{43}=$/) });

  world.config.destinations.braze.hashSalt = 'pepper';
  await world.save();
  await expect(world.client.start(sync.name)).rejects.toThrow('has masked or dropped tier, but');
  sync.settings.fields = { ssn: { drop: true } };
  await world.save();
  await Promise.all([world.worker(), current.end()]);
  await world.client.start(sync.name, { adopt: true });
  await sync.upload('2.csv', csv(301));
  await sync.ended(2);
  expect(world.attributesOf('u300')).toEqual({ tier: 'gold' });
});

test('a file that began under other fields is held, and one under another layout fails, losing no row', async ({
  world,
}) => {
  const to = { ...COLUMNS.to, resendWindow: 75 };
  const renamed = await world.addSync('renamed', { to });
  const moved = await world.addSync('moved', { to });
  const worker = await world.up();
  const { arrivals, repeats } = world.countArrivals();
  for (const sync of [renamed, moved]) {
    const stall = world.stallAfter(1);
    await sync.upload('a.csv', csv(1500).replaceAll('\nu', `\n${sync.folder}`));
    await stall.reached;
    world.braze.latencyMs = 500;
    const paused = world.client.pause(sync.name);
    await eventually(async () => expect((await sync.status()).state).toBe('paused'));
    stall.release();
    await paused;
    world.braze.latencyMs = 0;
  }
  const sentBefore = arrivals.size;

  renamed.settings.fields = { tier: { as: 'level' } };
  moved.settings.from.csv = { header: false, columns: ['external_id', 'ssn', 'tier'] };
  await world.save();
  await worker.end();
  const changed = await world.up();
  const [[held], [failed]] = await Promise.all([renamed.ended(), moved.ended()]);
  expect(held).toMatchObject({ status: 'held', errorCode: 'settings_changed' });
  expect(failed).toMatchObject({ status: 'failed', errorCode: 'layout_changed' });
  expect(arrivals.size).toBe(sentBefore);

  moved.settings.from.csv = undefined;
  moved.settings.fields = { tier: { as: 'rank' } };
  await world.save();
  await changed.end();
  await world.up();
  await world.client.approve(renamed.name, held.id);
  await world.client.retry(moved.name, { yes: true });
  for (const [sync, key] of [
    [renamed, 'level'],
    [moved, 'rank'],
  ]) {
    expect((await sync.ended())[0]).toMatchObject({ status: 'success', delivered: 1500 });
    expect(world.attributesOf(`${sync.folder}0`)).toHaveProperty('tier');
    expect(world.attributesOf(`${sync.folder}1499`)).toHaveProperty(key);
  }
  expect([arrivals.size, repeats()]).toEqual([3000, 0]);
});
