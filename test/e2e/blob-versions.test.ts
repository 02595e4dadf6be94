import { expect } from 'vitest';
import { outline, user } from '../support/blobs.ts';
import { eventually, test } from '../support/world.ts';

const ROWS = 240;
const EVENT = { name: 'seen', time: '2026-01-01T00:00:00Z' };

/** Larger than what is read ahead, so that its end is still unread while its first rows are being sent. */
function largeFile(payload) {
  const padding = 'x'.repeat(130_000);
  return Array.from({ length: ROWS }, (_, n) => JSON.stringify({ external_id: `u${n}`, payload, padding })).join('\n');
}

async function midRead(world, sync, file, payload, change) {
  const { reached, release } = world.stallAfter(0);
  await sync.upload(file, largeFile(payload));
  await reached;
  await change();
  release();
}

test('a metadata edit mid-read changes nothing; an overwrite supersedes; a deletion fails', async ({ world }) => {
  const sync = await world.running({ to: { resendWindow: 20 }, from: { settle: '0s' } });
  const { arrivals, repeats } = world.countArrivals();
  await midRead(world, sync, 'edited.json', { v: 1 }, () => sync.blob('edited.json').setMetadata({ scanned: 'yes' }));
  expect(await sync.ended(1)).toMatchObject([{ status: 'success', delivered: ROWS, resent: 0 }]);
  expect(await world.client.runAndWait(sync.name)).toEqual([]);
  expect([arrivals.size, repeats()]).toEqual([ROWS, 0]);

  // The new version has the same size, and its event is lost.
  await midRead(world, sync, 'twice.json', { v: 2 }, () =>
    sync.upload('twice.json', largeFile({ v: 3 }), { event: false }),
  );
  const [, old, latest] = await sync.ended(3);
  expect(old).toMatchObject({ status: 'superseded', errorCode: 'blob_overwritten' });
  expect(latest).toMatchObject({ status: 'success', delivered: ROWS });
  expect([world.attributesOf('u0'), world.attributesOf(`u${ROWS - 1}`)]).toEqual([{ v: 3 }, { v: 3 }]);
  await sync.queueHolds(0);
  expect((await world.mail(1))[0].subject).toContain('twice.json was superseded');

  await midRead(world, sync, 'gone.json', { v: 4 }, () => sync.blob('gone.json').delete());
  expect((await sync.ended(4))[3]).toMatchObject({ status: 'failed', errorCode: 'blob_gone' });
  await sync.queueHolds(1);

  // Its run is given up before the end, which is where the next upload differs.
  await midRead(world, sync, 'mended.json', { v: 5 }, async () =>
    world.client.dismiss(sync.name, (await sync.runs())[4].id),
  );
  await sync.upload('mended.json', largeFile({ v: 5 }).replace('"u239"', '"last"'), { event: false });
  expect(await world.client.runAndWait(sync.name)).toMatchObject([{ status: 'success', delivered: ROWS }]);
  expect(world.attributesOf('last')).toEqual({ v: 5 });
});

test('a new version that could repeat events is held, and both messages wait for it', async ({ world }) => {
  const sync = await world.running({ to: { dataType: 'events', resendWindow: 20 } });
  await midRead(world, sync, 'a.json', EVENT, () => sync.upload('a.json', user('new', EVENT)));
  const [old, held] = await sync.ended(2);
  expect([old.status, held.status, held.errorCode]).toEqual(['superseded', 'held', 'would_repeat']);
  await eventually(() =>
    expect(world.smtp.mail.map(({ text }) => text).join()).toContain(`approve ${sync.name} ${held.id}`),
  );
  await sync.queueHolds(2);
  expect(world.braze.profiles.find({ external_id: 'new' })).toBeUndefined();
  await world.client.approve(sync.name, held.id);
  await sync.queueHolds(0);
  expect(world.braze.profiles.find({ external_id: 'new' }).events).toHaveLength(1);

  // Overwritten before anything was sent, there is nothing to repeat.
  await world.client.pause(sync.name);
  await sync.upload('b.json', user('first', EVENT));
  await sync.upload('b.json', user('second', EVENT));
  const { arrivals } = world.countArrivals();
  await world.client.resume(sync.name);
  expect(outline(await sync.ended(4)).slice(2)).toEqual(['b.json superseded', 'b.json success']);
  await sync.queueHolds(0);
  expect(Object.fromEntries(arrivals)).toEqual({ second: 1 });
});
