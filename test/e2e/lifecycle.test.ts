import { expect } from 'vitest';
import { outline, user } from '../support/blobs.ts';
import { events, eventually, test } from '../support/world.ts';

test('pause and stop halt a file in flight, and resume and start go on with no row repeated', async ({ world }) => {
  // Four requests a second, so the file would take a minute.
  world.config.destinations.braze.concurrency = 1;
  world.braze.latencyMs = 250;
  const sync = await world.running({ to: { dataType: 'events' } });
  expect((await sync.cli('start')).stdout).toBe(`${sync.name} is active\n`);
  const { arrivals, repeats } = world.countArrivals();
  await sync.upload('a.json', events(18_000));
  for (const [halt, state, goOn] of [
    ['pause', 'paused', 'resume'],
    ['stop', 'stopped', 'start'],
  ]) {
    const before = arrivals.size;
    await eventually(() => expect(arrivals.size).toBeGreaterThan(before));
    expect(await sync.cli(halt)).toMatchObject({ status: 0, stdout: `${sync.name} is ${state}\n` });
    expect((await sync.runs())[0]).toMatchObject({ status: 'queued', delivered: arrivals.size });
    expect((await sync.status()).state).toBe(state);
    await sync.upload(`while-${state}.json`, '');
    expect(await sync.cli(goOn)).toMatchObject({ status: 0, stdout: `${sync.name} is active\n` });
  }
  world.braze.latencyMs = 0;
  expect(await sync.ended(3)).toMatchObject([
    { status: 'success', delivered: 18_000, resent: 0 },
    { status: 'success' },
    { status: 'success' },
  ]);
  expect([arrivals.size, repeats()]).toEqual([18_000, 0]);
  await sync.queueHolds(0);
});

test("Temporal's CLI starts, signals and queries a sync, also while no worker runs", async ({ world }) => {
  const sync = await world.addSync('main');
  const id = ['--workflow-id', `sync/${sync.name}`];
  const start = (workflow, name) =>
    world.temporal(
      'workflow',
      'start',
      '--task-queue',
      world.id,
      '--type',
      'syncWorkflow',
      ...workflow,
      '--input',
      JSON.stringify({ sync: name }),
    );
  const signal = (name) => world.temporal('workflow', 'signal', ...id, '--name', name);
  const shows = (state) =>
    eventually(async () =>
      expect(await world.temporal('workflow', 'query', ...id, '--type', 'status')).toContain(`"state":"${state}"`),
    );
  await start(id, sync.name);
  await sync.upload('a.json', user('a'));
  await signal('stop');
  await signal('resume');
  await world.worker();
  await shows('active');
  expect(outline(await sync.ended(1))).toEqual(['a.json success']);
  await signal('pause');
  await shows('paused');
  await signal('resume');
  await shows('active');
  await signal('stop');
  expect(await world.temporal('workflow', 'result', ...id)).toContain('"state":"stopped"');

  // The workflow of a run that is queued again may still be closing. Here one that no worker takes has its id.
  const { runs } = await world.client.backfill(sync.name, { reload: true, yes: true });
  const closing = ['--workflow-id', `file/${sync.name}/a.json/${runs[0]}`];
  await world.temporal('workflow', 'start', '--task-queue', 'unserved', '--type', 'fileWorkflow', ...closing);
  await start(id, sync.name);
  await eventually(async () => expect(await world.history(id[1])).toContain('last workflow to close'));
  await world.temporal('workflow', 'terminate', ...closing);
  await sync.ended(2);
  await world.temporal('workflow', 'cancel', ...id);
  expect(await world.temporal('workflow', 'result', ...id)).toContain('"state":"stopped"');

  for (const [workflow, name, cause] of [
    [`wrong-${world.id}`, sync.name, `--workflow-id sync/${sync.name}`],
    [`sync/typo-${world.id}`, `typo-${world.id}`, 'no sync named'],
  ]) {
    await start(['--workflow-id', workflow], name);
    await expect(world.temporal('workflow', 'result', '--workflow-id', workflow)).rejects.toMatchObject({
      stdout: expect.stringContaining(cause),
    });
  }
});

test('a sync continues as new again and again around a file in flight', async ({ world }) => {
  const sync = await world.running({ to: { dataType: 'events' } });
  const { repeats } = world.countArrivals();
  const { reached, release } = world.stallAfter(0);
  await sync.upload('slow.json', events(100));
  await reached;
  for (let n = 0; n < 60; n++) await sync.upload(`${n}.json`, '');
  await sync.queueHolds(1);
  const continued = `WorkflowId='sync/${sync.name}' and ExecutionStatus='ContinuedAsNew'`;
  await eventually(async () =>
    expect(await world.temporal('workflow', 'list', '--query', continued)).toContain(sync.name),
  );
  expect((await sync.runs())[0].status).toBe('running');
  release();
  expect((await sync.ended(61))[0]).toMatchObject({ status: 'success', delivered: 100, resent: 0 });
  await sync.queueHolds(0);
  expect(repeats()).toBe(0);
  expect(await world.temporal('workflow', 'query', '--workflow-id', `sync/${sync.name}`, '--type', 'status')).toContain(
    '"filesStarted":61',
  );
});
