import { hash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { expect } from 'vitest';
import { events, eventually, rows, test } from '../support/world.ts';

test('a mended export is replayed in file order, with other cells unchanged and masks applied once', async ({
  world,
}) => {
  world.config.destinations.braze.hashSalt = 'salt';
  const sync = await world.running({
    to: { payload: 'columns' },
    fields: { age: { type: 'number' }, contact: { mask: 'hash' }, ssn: { drop: true } },
  });
  const hashed = (text) => hash('sha256', `${text}salt`, 'base64');
  await sync.upload(
    'a.csv',
    stringify([
      ['external_id', 'age', 'contact', 'ssn', 'note'],
      ['fine', '30', 'fine@example.com', '000-00-0000', ''],
      ['007', 'old', 'bond@example.com', '111-11-1111', '=1+1'],
      ['9007199254740993', 'young', 'first@example.com', '', "'é\n+1"],
      ['9007199254740993', 'n/a', 'typo@example.com', '', ''],
      ['left', 'unknown', '', '', ''],
      ['ragged', '1'],
    ]),
  );
  await sync.ended();
  const { stdout } = await sync.cli('rejects', '--csv');
  for (const secret of ['example.com', '111-11']) expect(stdout).not.toContain(secret);
  for (const cell of parse(stdout, { bom: true }).flat()) expect(cell).not.toMatch(/^[=+\-@]|^0\d|^\d{12}/);

  const [bond, first, second, left, ragged] = parse(stdout, { bom: true, columns: true });
  const sheet = [
    { ...second, age: '21', contact: 'right@example.com' },
    left,
    { ...ragged, external_id: 'ragged', age: '1' },
    { ...first, age: '20' },
    { ...bond, age: '50' },
  ];
  const path = join(world.folder, 'mended.csv');
  await writeFile(path, stringify(sheet, { header: true, delimiter: ';' }), 'latin1');
  expect(await sync.cli('replay', '--from', path, '--yes')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('CSV UTF-8'),
  });
  await writeFile(path, stringify(sheet, { header: true, delimiter: ';' }));
  expect((await sync.cli('replay', '--from', path, '--yes', '--wait')).status).toBe(1);
  expect(world.attributesOf('007')).toEqual({ age: 50, contact: hashed('bond@example.com'), note: '=1+1' });
  expect(world.attributesOf('9007199254740993')).toEqual({
    age: 21,
    contact: hashed('right@example.com'),
    note: "'é\n+1",
  });
  expect(world.attributesOf('ragged')).toEqual({ age: 1 });
  const [, replay] = await sync.runs();
  expect(replay).toMatchObject({ file: 'main/a.csv (replay)', status: 'partial', delivered: 4, rejected: 1 });
  expect(await sync.rejects()).toMatchObject([{ run: replay.id, raw: expect.stringContaining('unknown') }]);

  expect(await sync.cli('replay', '--from', path, '--yes')).toMatchObject({
    stderr: expect.stringContaining('Skipped: 5'),
  });
  expect(await sync.runs()).toHaveLength(2);
});

test('retry and replay ask before they overwrite newer data or delete, and a replay leaves nothing failed', async ({
  world,
}) => {
  const sync = await world.addSync('main', { maxRejected: 1 });
  const deletes = await world.addSync('deletes', { to: { dataType: 'user-deletes' } });
  await world.up();
  world.braze.blockedIds.add('u1').add('x1').add('x2');
  await sync.upload(
    '1-monday.json',
    rows(1, () => ({ day: 'Monday' })),
  );
  const [monday] = await sync.ended();
  // Nothing newer has been sent, so there is nothing to ask.
  expect(await world.client.wait(sync.name, await world.client.retry(sync.name))).toMatchObject([{ status: 'failed' }]);

  // A newer file counts even if it failed after some of its rows had arrived.
  world.braze.blockedIds.delete('u1');
  await sync.upload(
    '2-tuesday.json',
    rows(
      3,
      () => ({ day: 'Tuesday' }),
      (n) => ['u1', 'x1', 'x2'][n - 1],
    ),
  );
  const [, tuesday] = await sync.ended(2);
  expect(tuesday).toMatchObject({ status: 'failed', delivered: 1 });
  for (const args of [
    ['retry', monday.id],
    ['replay', '--run', monday.id],
  ]) {
    expect(await sync.cli(...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(/overwrite[^$]*--yes/) });
  }
  await expect(world.client.retry(sync.name, { confirm: () => false })).rejects.toThrow('Nothing was sent');
  expect(world.attributesOf('u1')).toEqual({ day: 'Tuesday' });
  await world.client.wait(sync.name, await world.client.retry(sync.name, { run: monday.id, confirm: () => true }));
  expect(world.attributesOf('u1')).toEqual({ day: 'Monday' });

  const replay = async () => world.client.wait(sync.name, (await world.client.replay(sync.name, { yes: true })).runs);
  expect(await replay()).toMatchObject([{ status: 'failed', rejected: 2 }]);
  world.braze.blockedIds.clear();
  expect(await replay()).toMatchObject([{ status: 'success', delivered: 2 }]);
  const { repeats, arrivals } = world.countArrivals();
  await world.client.wait(sync.name, await world.client.retry(sync.name, { yes: true }));
  expect([arrivals.size, repeats()]).toEqual([0, 0]);
  expect((await sync.runs()).map(({ status }) => status)).toEqual(['success', 'partial', 'superseded', 'success']);
  expect(await sync.rejects()).toEqual([]);
  await sync.queueHolds(0);

  await deletes.upload('a.csv', 'external_id,note\n,x\n');
  await deletes.ended();
  await expect(world.client.retry(deletes.name)).rejects.toThrow('cannot be undone');
  await expect(world.client.retry(deletes.name, { run: monday.id })).rejects.toThrow('has no run');
});

test('a run dismissed in flight stops with true counts, and the next file waits for its last requests', async ({
  world,
}) => {
  world.config.destinations.braze.concurrency = 2;
  const sync = await world.running();
  const { arrivals } = world.countArrivals();
  const stall = world.stallAfter(4);
  await sync.upload('1.json', rows(100_000));
  await stall.reached;
  await sync.upload(
    '2.json',
    rows(
      1,
      () => ({ n: 'newer' }),
      () => 'u301',
    ),
  );
  await eventually(async () => expect(await sync.runs()).toHaveLength(2));
  const [{ id }] = await sync.runs();
  expect((await sync.cli('dismiss', id)).status).toBe(0);
  await sync.queueHolds(1);
  // A whole turn of the poll later, the newer file has still not started.
  await sync.upload('ignored.tmp', '');
  await eventually(async () => expect(Object.keys((await sync.status()).ignored)).toHaveLength(1));
  expect((await sync.runs())[1].status).toBe('queued');

  stall.release();
  const [dismissed] = await sync.ended(2);
  await sync.queueHolds(0);
  expect(dismissed).toMatchObject({ status: 'dismissed', delivered: arrivals.size, resent: 0 });
  expect(arrivals.size).toBeLessThan(100_000);
  expect(world.attributesOf('u301')).toEqual({ n: 'newer' });
  expect(world.smtp.mail).toEqual([]);
});

test('rejects are pruned after keepRejects, except those that a retry needs', async ({ world }) => {
  world.config.keepRejects = '1s';
  const sync = await world.running({ to: { dataType: 'events' } });
  world.braze.blockedIds.add('u1');
  await sync.upload('failed.json', events(1));
  const [failed] = await sync.ended();
  await sync.upload('partial.json', events(2));
  await sync.ended(2);
  await eventually(async () => expect(await sync.rejects()).toMatchObject([{ run: failed.id }]));
  expect(await sync.runs()).toMatchObject([{ rejected: 1 }, { rejected: 1 }]);
});
