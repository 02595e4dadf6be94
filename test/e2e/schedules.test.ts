import { expect } from 'vitest';
import { nextSecond, outline, uploadInBlocks, user } from '../support/blobs.ts';
import { events, eventually, jsonLines, test } from '../support/world.ts';

async function scheduleOf(world, sync) {
  return JSON.parse(await world.temporal('schedule', 'describe', '--schedule-id', `sync/${sync.name}`, '-o', 'json'));
}

test('`start` syncs at once, `run` takes what is new or changed, and an edited schedule applies at `start`', async ({
  world,
}) => {
  const sync = await world.addSync('main', {
    from: { pattern: 'users_*.json' },
    schedule: { cron: '0 8 29 2 *', timezone: 'Europe/Berlin' },
  });
  for (const name of ['users_1', 'users_2', 'orders_1']) await sync.upload(`${name}.json`, user(name));
  const { stdout } = await sync.cli('check');
  expect(stdout).toMatch(/2 in the folder.*users_1\.json.*users_2\.json/s);
  const { arrivals } = world.countArrivals();
  await world.up();
  await sync.ended(2);
  expect((await sync.status()).nextRunAt).toMatch(/-02-29T07:00:00/);

  await sync.upload('users_1.json', user('users_1', { n: 2 }));
  await sync.blob('users_2.json').setMetadata({ scanned: 'yes' });
  await sync.upload('users_0.json', user('users_0'));
  const run = await sync.cli('run', '--wait', '--json');
  expect(outline(jsonLines(run.stdout)).sort()).toEqual(['users_0.json success', 'users_1.json success']);
  await world.client.wait(sync.name, (await world.client.backfill(sync.name, { reload: true, yes: true })).runs);
  expect(Object.fromEntries(arrivals)).toEqual({ users_0: 2, users_1: 3, users_2: 2 });

  sync.settings.schedule = { cron: '61 * * * *' };
  await world.save();
  expect(await sync.cli('start')).toMatchObject({ status: 2, stderr: expect.stringMatching(/schedule.*61 \* \*/) });
  sync.settings.schedule = { every: '1s' };
  await world.save();
  await world.client.start(sync.name);
  await sync.upload('users_3.json', user('users_3'));
  await sync.ended(8);

  await world.client.pause(sync.name);
  expect((await scheduleOf(world, sync)).schedule.state.paused).toBe(true);
  expect(await sync.cli('run')).toMatchObject({ status: 2, stderr: expect.stringContaining('is paused') });
  await world.client.resume(sync.name);
  expect((await scheduleOf(world, sync)).schedule.state.paused).toBeFalsy();

  // A turn that is still loading makes the schedule skip the next ones.
  const skipped = async () => Number((await scheduleOf(world, sync)).info.overlapSkipped ?? 0);
  const { reached, release } = world.stallAfter(0);
  await sync.upload('users_4.json', user('users_4'));
  await reached;
  const before = await skipped();
  await eventually(async () => expect(await skipped()).toBeGreaterThan(before + 2));
  release();
  await sync.ended(9);
  await world.client.stop(sync.name);
  await expect(scheduleOf(world, sync)).rejects.toThrow(/not found|already completed/);
});

test('a first run that would send past events needs `since` or `--all`', async ({ world }) => {
  const settings = { to: { dataType: 'events' }, schedule: { every: '30d' } };
  const [all, since] = [await world.addSync('all', settings), await world.addSync('since', settings)];
  for (const sync of [all, since]) await sync.upload('old.json', events(1));
  since.settings.from.since = await nextSecond();
  await world.save();
  await since.upload('new.json', events(2));
  await world.worker();
  expect(await world.cli('start')).toMatchObject({
    status: 1,
    stdout: `${since.name} is active\n`,
    stderr: expect.stringContaining(`headgate start ${all.name} --all`),
  });
  expect(outline(await since.ended(1))).toEqual(['new.json success']);
  expect(await all.runs()).toEqual([]);
  expect((await all.cli('start', '--all')).status).toBe(0);
  expect(outline(await all.ended(1))).toEqual(['old.json success']);
});

test('`for` ends a sync, and one that is resumed after its `until` loads no more', async ({ world }) => {
  const lasting = await world.addSync('lasting', { schedule: { every: '1s', for: '30d' } });
  const paused = await world.addSync('paused', { schedule: { every: '30d' } });
  await world.up();
  const { beganAt } = await lasting.status();
  const { endTime } = (await scheduleOf(world, lasting)).schedule.spec;
  expect((Date.parse(endTime) - Date.parse(beganAt)) / 86_400_000).toBeCloseTo(30);

  await world.client.pause(paused.name);
  const end = Date.now() + 3000;
  lasting.settings.schedule.for = `${end - Date.parse(beganAt)}ms`;
  paused.settings.schedule.until = new Date(end).toISOString();
  await world.save();
  // As `up` applies an edited config.
  for (const { name } of [lasting, paused]) await world.client.start(name, { keepRunning: true });
  await eventually(async () => expect((await lasting.status()).state).toBe('stopped'));
  expect(Date.now()).toBeGreaterThan(end);
  expect(await lasting.cli('start')).toMatchObject({ status: 2, stderr: expect.stringContaining('ended at') });

  await paused.upload('late.json', user('late'));
  expect(await paused.cli('resume')).toMatchObject({ status: 2, stderr: expect.stringContaining('ended at') });
  await world.temporal('workflow', 'signal', '--workflow-id', `sync/${paused.name}`, '--name', 'resume');
  await eventually(async () => expect((await paused.status()).state).toBe('stopped'));
  expect(await paused.runs()).toEqual([]);
});

test('an ordered sync keeps a newer file behind an older one that has yet to settle', async ({ world }) => {
  const sync = await world.running({ schedule: { every: '1s' } });
  await uploadInBlocks(sync, 'monday.json', user('u', { day: 'monday' }));
  await nextSecond();
  await sync.upload('tuesday.json', user('u', { day: 'tuesday' }));
  await eventually(async () => expect(await sync.runs()).toHaveLength(1));
  await nextSecond();
  expect(outline(await sync.runs())).toEqual(['tuesday.json queued']);

  // Sooner than waiting out the default minute.
  await sync.worker.end();
  sync.settings.from.settle = '1s';
  await world.save();
  await world.worker();
  await world.client.run(sync.name);
  await sync.ended(2);
  expect(world.attributesOf('u')).toEqual({ day: 'tuesday' });
});
