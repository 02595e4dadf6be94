import { expect } from 'vitest';
import { user } from '../support/blobs.ts';
import { eventually, rows, test } from '../support/world.ts';

async function describe(world, id) {
  return JSON.parse(await world.temporal('workflow', 'describe', '--workflow-id', id, '-o', 'json'));
}

test('workflows show their progress, what they wait for and why they failed, and can be searched', async ({
  world,
}) => {
  world.config.temporal.searchAttributes = true;
  world.config.destinations.braze.concurrency = 1;
  const sync = await world.running({ to: { resendWindow: 300 } });
  const details = () => world.temporal('workflow', 'metadata', '--workflow-id', `sync/${sync.name}`);
  const found = async (query) => {
    const listed = await world.temporal(
      'workflow',
      'list',
      '--query',
      `HeadgateSync='${sync.name}' and ${query}`,
      '-o',
      'json',
    );
    return JSON.parse(listed).map(({ execution }) => execution.workflowId);
  };
  await sync.upload('bad file.csv', 'name\nAnn\n');
  const [bad] = await sync.ended(1);
  const badId = `file/${sync.name}/bad_file.csv/${bad.id}`;
  await eventually(async () => expect(await found("HeadgateStatus='failed'")).toEqual([badId]));
  await eventually(async () =>
    expect((await describe(world, badId)).closeEvent.workflowExecutionFailedEventAttributes.failure.message).toBe(
      bad.error,
    ),
  );

  let requests = 0;
  world.braze.intercept = () => (++requests > 20 ? { status: 401, body: { message: 'Invalid API key' } } : undefined);
  await sync.upload('users.json', rows(3000));
  await eventually(async () =>
    expect(await details()).toMatch(/Waiting:.*API key.*`main\/users\.json`: [\d,]+ rows done/s),
  );
  const [id] = await found("HeadgateFile='main/users.json' and HeadgateStatus='running'");
  await eventually(async () => {
    const [stages] = (await describe(world, id)).pendingActivities[0].heartbeatDetails;
    expect(stages).toMatchObject({ stage: 'load', rowsPerSecond: expect.any(Number) });
    expect(stages.push.delivered).toBeGreaterThan(0);
  });
  world.braze.intercept = undefined;
  await eventually(async () => expect(await found("HeadgateStatus='success'")).toEqual([id]));
  await world.client.pause(sync.name);
  await eventually(async () => expect(await found("HeadgateStatus='paused'")).toEqual([`sync/${sync.name}`]));
  expect(await details()).toContain('**paused**');
});

test('search attributes that the namespace lacks fail `check` with the remedy, and hold up no file', async ({
  world,
}) => {
  await world.temporal('operator', 'namespace', 'create', '--namespace', world.id);
  Object.assign(world.config.temporal, { namespace: world.id, searchAttributes: true });
  const sync = await world.addSync('main');
  await eventually(async () =>
    expect(await world.client.check()).toContainEqual(
      expect.objectContaining({
        result: 'failed',
        message: expect.stringContaining('--name HeadgateFile --type Keyword'),
      }),
    ),
  );
  await world.up();
  await sync.upload('a.json', user('a'));
  expect(await sync.ended(1)).toMatchObject([{ status: 'success' }]);
});

test('an idle sync that keeps 100 failed messages costs under 200 actions an hour', async ({ world }) => {
  const sync = await world.running({ from: { visibilityTimeout: '1s' }, notify: { emails: [] }, ordered: false });
  for (let n = 0; n < 100; n++)
    await sync.publish({ container: world.id, name: `main/${n}.json`, eTag: '0x1', contentLength: 1 });
  await sync.ended(100);
  const receives = async () => {
    const { peekedMessageItems } = await sync.queue.peekMessages({ numberOfMessages: 32 });
    return Math.max(0, ...peekedMessageItems.map(({ dequeueCount }) => dequeueCount));
  };
  // The history stands still, once the last results are in it, while the messages come back again and again.
  const { pendingActivities } = await eventually(async () => {
    const [before, received] = [
      await describe(world, `sync/${sync.name}`),
      await eventually(async () => (await receives()) || expect.fail()),
    ];
    await eventually(async () => expect(await receives()).toBeGreaterThan(received + 4));
    const after = await describe(world, `sync/${sync.name}`);
    expect(after.workflowExecutionInfo.historyLength).toBe(before.workflowExecutionInfo.historyLength);
    return after;
  });
  expect(pendingActivities).toMatchObject([{ activityType: { name: 'pollQueue' } }]);
  // The SDK sends a heartbeat when four fifths of the timeout have passed.
  const heartbeats = 3600 / (0.8 * Number.parseFloat(pendingActivities[0].activityOptions.heartbeatTimeout));
  expect(heartbeats).toBeLessThan(190);
  await sync.upload('new.json', user('new'));
  expect((await sync.ended(101))[100].status).toBe('success');
  await sync.queueHolds(100);
});
