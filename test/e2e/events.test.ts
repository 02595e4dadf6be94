import { expect } from 'vitest';
import { nextSecond, outline, user } from '../support/blobs.ts';
import { eventually, rows, test } from '../support/world.ts';

test('each form of event loads its file once, whatever its name, and the rest are counted and deleted', async ({
  world,
}) => {
  const sync = await world.addSync('main', { from: { listEvery: 'off' } });
  await sync.upload('before.json', user('before'));
  const announcedLate = await sync.upload('announced-late.json', user('late'), { event: false });
  await nextSecond();
  await nextSecond();
  await world.up();
  const { arrivals } = world.countArrivals();

  const names = ['a b', 'a+b', 'a#b', 'a%20b', '100%', 'é', 'a?b&c<d>', ' 007 ', 'deep/er', 'x'.repeat(991)];
  for (const [index, name] of names.entries()) {
    await sync.upload(`${name}.csv`, `external_id,payload\nu${index},"{""n"":1}"\n`, {
      schema: index % 2 ? 'cloud-events' : 'event-grid',
      encoding: index % 4 < 2 ? 'base64' : 'plain',
      array: index >= 8,
    });
  }
  await sync.upload('flushed.json', '', { api: 'CreateFile' });
  const flushed = await sync.upload('flushed.json', user('flushed'), { api: 'FlushWithClose' });
  await sync.publish(flushed, { api: 'FlushWithClose', encoding: 'plain' });

  await sync.publish(announcedLate);
  await sync.publish({ ...flushed, container: 'elsewhere' });
  await sync.publish(flushed, { account: 'another' });
  await sync.publish({ ...flushed, name: 'main-old/a.json' });
  await sync.publish(flushed, { eventType: 'Microsoft.Storage.BlobDeleted' });
  for (const marker of ['_SUCCESS', '_temporary/0/part.json', 'half.json.tmp']) await sync.upload(marker, user('no'));

  await sync.queueHolds(0);
  const runs = await sync.ended(names.length + 1);
  expect(outline(runs).sort()).toEqual([...names.map((name) => `${name}.csv success`), 'flushed.json success'].sort());
  expect((await sync.status()).ignored).toEqual({
    older_than_sync: 2,
    other_container: 2,
    other_event: 1,
    other_folder: 1,
    marker: 3,
    placeholder: 1,
  });

  // Neither a late copy of an event nor a listing, which must spell each name as the event did, finds anything new.
  await sync.publish(flushed);
  await sync.queueHolds(0);
  expect(await world.client.runAndWait(sync.name)).toEqual([]);
  expect(Object.fromEntries(arrivals)).toEqual({
    flushed: 1,
    ...Object.fromEntries(names.map((_, n) => [`u${n}`, 1])),
  });
  expect((await sync.cli('check')).stdout).toMatch(/2 older than the sync.*announced-late\.json.*before\.json/s);
  expect(world.smtp.mail).toEqual([]);
});

test('a foreign message and the message of a blob that is gone are kept, told of once, and block nothing', async ({
  world,
}) => {
  const sync = await world.running({ from: { visibilityTimeout: '1s' } });
  const { messageId } = await sync.queue.sendMessage('hello');
  expect((await world.mail(1))[0].text).toContain(`headgate dismiss ${sync.name} ${messageId}`);
  await sync.publish({ container: world.id, name: 'main/gone.json', eTag: '0x1', contentLength: 9 });
  await sync.upload('good.json', rows(2));
  expect(await sync.ended(2)).toMatchObject([{ status: 'failed', errorCode: 'blob_gone' }, { status: 'success' }]);
  await sync.queueHolds(2);
  await eventually(async () =>
    expect((await sync.queue.peekMessages()).peekedMessageItems[0]?.dequeueCount).toBeGreaterThan(2),
  );
  await world.mail(2);
  expect((await sync.status()).foreignMessages).toEqual([messageId]);

  await world.client.dismiss(sync.name, messageId);
  await sync.queueHolds(1);
  const { arrivals } = world.countArrivals();
  await sync.upload('gone.json', user('back'));
  await sync.ended(3);
  await world.client.retry(sync.name, { yes: true });
  await sync.queueHolds(0);
  expect(Object.fromEntries(arrivals)).toEqual({ back: 1 });
});

test('a load that outlasts the visibility timeout happens once on two workers, beside a sync on the same container', async ({
  world,
}) => {
  const slow = await world.addSync('slow', { from: { visibilityTimeout: '1s' }, to: { dataType: 'events' } });
  const other = await world.addSync('slow-too');
  await Promise.all([world.up(), world.worker()]);
  const { arrivals, repeats } = world.countArrivals();
  const { reached, release } = world.stallAfter(0);
  await slow.upload(
    'a.json',
    rows(200, () => ({ name: 'seen', time: '2026-01-01T00:00:00Z' })),
  );
  await reached;
  await eventually(async () =>
    expect((await slow.queue.peekMessages()).peekedMessageItems[0]?.dequeueCount).toBeGreaterThan(2),
  );
  await other.upload('a.json', user('other'));
  release();
  await Promise.all([slow.queueHolds(0), other.queueHolds(0)]);
  expect(await slow.runs()).toMatchObject([{ file: 'slow/a.json', status: 'success', delivered: 200, resent: 0 }]);
  expect(await other.runs()).toMatchObject([{ file: 'slow-too/a.json', status: 'success', delivered: 1 }]);
  expect([arrivals.size, repeats()]).toEqual([201, 0]);
});

test('two syncs on one queue, or on overlapping folders, are refused with the reason', async ({ world }) => {
  const first = await world.addSync('first');
  const second = await world.addSync('second', { from: { queue: first.name } });
  expect(await world.cli('start')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Give each its own queue'),
  });
  Object.assign(second.settings.from, { queue: second.name, folder: 'first/inner' });
  await world.save();
  expect(await world.cli('start')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Give each its own folder'),
  });
});

test('an Azure outage and a revoked role fail nothing: the sync waits, says why, emails once each, and goes on', async ({
  world,
}) => {
  const sync = await world.running({ notify: { waitingFor: '1s' } });
  world.guard.setOutage('cut');
  await sync.waitingFor('azure_unreachable');
  await sync.upload('a.json', user('a'));
  await world.mail(1);
  world.guard.setOutage(undefined);
  await sync.ended(1);
  await sync.queueHolds(0);
  // A listing that has not recovered yet would make the next cause part of the same incident.
  await eventually(async () => expect((await sync.status()).waitingFor).toEqual([]));

  world.guard.revoked.add('blob-reader');
  await sync.upload('b.json', user('b'));
  expect((await sync.waitingFor('azure_role_missing')).message).toContain('Storage Blob Data Reader');
  await world.mail(2);
  expect((await sync.runs())[1]).toMatchObject({ status: 'running', read: 0 });
  await sync.queueHolds(1);
  world.guard.revoked.clear();
  expect(outline(await sync.ended(2))).toEqual(['a.json success', 'b.json success']);
  await sync.queueHolds(0);
  await eventually(async () => expect((await sync.status()).waitingFor).toEqual([]));
  expect(world.smtp.mail.filter(({ subject }) => subject.includes('waiting ('))).toHaveLength(2);
});
