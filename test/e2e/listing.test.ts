import { expect } from 'vitest';
import { nextSecond, outline, uploadInBlocks, user } from '../support/blobs.ts';
import { eventually, jsonLines, test } from '../support/world.ts';

test('the timed listing finds lost events and renamed files once they have settled, and no metadata edit', async ({
  world,
}) => {
  const sync = await world.running({ from: { listEvery: '1s', settle: '2s' } });
  const { arrivals } = world.countArrivals();
  const lost = await sync.upload('lost.json', user('lost'), { event: false });
  await sync.upload('renamed.json.tmp', user('renamed'));
  await uploadInBlocks(sync, 'renamed.json', user('renamed'));
  await sync.blob('renamed.json.tmp').delete();
  const runs = await sync.ended(2);
  expect(outline(runs)).toEqual(['lost.json success', 'renamed.json success']);
  const { lastModified } = await sync.blob('lost.json').getProperties();
  expect(Date.parse(runs[0].startedAt) - lastModified).toBeGreaterThan(2000);

  await sync.publish(lost);
  await sync.queueHolds(0);
  for (const file of ['lost.json', 'renamed.json']) await sync.blob(file).setMetadata({ scanned: 'yes' });
  expect((await world.client.backfill(sync.name)).files).toEqual([]);
  await world.client.runAndWait(sync.name);
  expect(await sync.ended(2)).toEqual(runs);
  expect(Object.fromEntries(arrivals)).toEqual({ lost: 1, renamed: 1 });

  await uploadInBlocks(sync, 'renamed.json', user('changed'));
  await eventually(() => expect(arrivals.get('changed')).toBe(1));
});

test('`since` at a cut-over loses and doubles nothing, and `backfill` takes the rest by each of its options', async ({
  world,
}) => {
  const event = (id) => user(id, { name: 'seen', time: '2026-01-01T00:00:00Z' });
  const sync = await world.addSync('main', { to: { dataType: 'events' }, from: { settle: '0s' } });
  const times = [];
  for (const name of ['first', 'second', 'third']) {
    await sync.upload(`${name}.json`, event(name));
    times.push(await nextSecond());
  }
  await sync.upload('still-queued.json', event('still-queued'));
  await sync.upload('event-taken.json', event('event-taken'), { event: false });
  await nextSecond();
  sync.settings.from.since = times[2];
  await world.save();
  const { arrivals } = world.countArrivals();
  await world.up();
  await sync.ended(2);
  await sync.queueHolds(0);
  expect(Object.fromEntries(arrivals)).toEqual({ 'still-queued': 1, 'event-taken': 1 });

  expect((await sync.cli('backfill', '--dry-run')).stdout).toMatch(
    /first\.json\n.*second\.json\n.*third\.json\nWould load 3 files/,
  );
  const between = await sync.cli('backfill', '--since', times[0], '--until', times[1], '--wait', '--json');
  expect(between.status).toBe(0);
  expect(outline(jsonLines(between.stdout))).toEqual(['second.json success']);
  expect((await world.client.backfill(sync.name)).runs).toHaveLength(2);
  await sync.ended(5);
  expect((await world.client.backfill(sync.name)).runs).toEqual([]);
  expect([...arrivals.values()]).toEqual([1, 1, 1, 1, 1]);

  expect(await sync.cli('backfill', '--reload')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('arrive twice'),
  });
  expect((await sync.cli('backfill', '--reload', '--until', times[0], '--yes', '--wait')).status).toBe(0);
  expect([...arrivals].filter(([, count]) => count > 1)).toEqual([['first', 2]]);
});
