import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { createDatabase } from '../support/database.ts';
import { jsonLines, test } from '../support/world.ts';

const csv = (title) => `external_id,first_name,title\n1,jim,developer\n3,george,${title}\n`;

test.for(['SQLite', 'PostgreSQL'])(
  'changesOnly is primed, previewed and kept true by other syncs, on %s',
  async (engine, { world }) => {
    if (engine === 'PostgreSQL') world.config.ledger = await createDatabase();
    const sync = await world.addSync('profiles', {
      to: { payload: 'columns', changesOnly: true },
      schedule: { every: '1d' },
    });
    const other = await world.addSync('other', { to: { payload: 'columns' } });
    await sync.upload('1.csv', csv('engineer'));
    expect((await sync.cli('backfill', '--prime')).stdout).toBe('Recorded 2 rows as sent.\n');

    await writeFile(join(world.folder, 'next.csv'), csv('senior engineer'));
    expect(jsonLines((await sync.cli('preview', 'next.csv', '--json')).stdout)).toEqual([
      { row: 1, unchanged: true },
      { row: 2, record: { external_id: '3', title: 'senior engineer' } },
    ]);
    expect((await sync.cli('preview', 'next.csv', '--summary')).stdout).toBe(
      '1 row would be sent, 1 unchanged, and 0 rejected.\nData points: 1 sent, 3 saved\n',
    );

    await world.up();
    expect(await sync.ended()).toMatchObject([{ status: 'success', read: 2, unchanged: 2 }]);
    await sync.upload('2.csv', csv('senior engineer'));
    expect((await sync.cli('run', '--wait')).stdout).toContain('Data points: 1 sent, 3 saved');
    expect(world.braze.profiles.all().map(({ attributes }) => attributes)).toEqual([{ title: 'senior engineer' }]);

    await other.upload('1.csv', 'external_id,title\n3,intern\n');
    await other.ended();
    await world.client.prime(sync.name);
    await sync.upload('3.csv', csv('senior engineer'));
    expect(await world.client.runAndWait(sync.name)).toMatchObject([
      { delivered: 1, unchanged: 1, dataPoints: { sent: 1, saved: 3 } },
    ]);
    expect(world.attributesOf('3')).toEqual({ title: 'senior engineer' });

    // A file that has yet to arrive is not recorded as sent.
    await world.client.pause(sync.name);
    await sync.upload('4.csv', 'external_id,title\n4,owed\n');
    await world.client.backfill(sync.name, { reload: true, since: new Date(0), yes: true });
    expect(await world.client.prime(sync.name)).toEqual({ read: 0, rejected: 0 });
  },
);

test('what was remembered is dropped once a sync sends without changesOnly', async ({ world }) => {
  const sync = await world.running({ to: { payload: 'columns', changesOnly: true } });
  await sync.upload('1.csv', csv('engineer'));
  await sync.ended();
  await sync.worker.end();
  sync.settings.to.changesOnly = false;
  await world.save();
  await world.worker();
  await sync.upload('2.csv', csv('intern'));
  expect((await sync.ended(2))[1]).toMatchObject({ delivered: 2, dataPoints: null });

  sync.settings.to.changesOnly = true;
  await world.save();
  expect(await world.client.previewSummary(sync.name, { file: `${sync.folder}1.csv` })).toMatchObject({
    delivered: 2,
    dataPoints: { saved: 0 },
  });
});
