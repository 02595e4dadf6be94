import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { createDatabase, query } from '../support/database.ts';
import { eventually, jsonLines, test } from '../support/world.ts';

const GONE = 'Zo"ë-4711x';
const line = (id, note) => `${JSON.stringify({ customer: id, payload: { note } })}\n`;

async function ledgerText({ folder, config }) {
  if (config.ledger) {
    const all = `select detail as text from headgate.rejects union all select subject from headgate.memories
      union all select encode(bytes, 'escape') from headgate.replays`;
    return JSON.stringify(await query(config.ledger, all));
  }
  const names = await readdir(join(folder, '.headgate'));
  return (await Promise.all(names.map((name) => readFile(join(folder, '.headgate', name), 'latin1')))).join();
}

test.for(['SQLite', 'PostgreSQL'])(
  'forget leaves nothing of a user in %s, and keeps the counts',
  async (engine, { world }) => {
    if (engine === 'PostgreSQL') world.config.ledger = await createDatabase();
    const sync = await world.running({ fields: { customer: { as: 'external_id' } }, to: { changesOnly: true } });
    const watching = world.spawn('runs', sync.name, '--watch', '--json');
    await sync.upload('1.json', line(GONE, 'loaded'));
    await sync.ended();
    await watching.printed('"status":"success"');
    for (const id of [GONE, `${GONE}y`]) world.braze.blockedIds.add(id);
    await sync.upload('2.json', line(GONE, `private${'.'.repeat(9000)}private`) + line(`${GONE}y`, 'kept'));
    await sync.upload(
      '3.json',
      `${line(GONE, 'private')}${line('ok', 'x')}${line(`${GONE}y`, 'kept')}{"customer": ${JSON.stringify(GONE)}, private\n`,
    );
    const [, failed, partial] = await sync.ended(3);
    expect([failed.status, partial.status]).toEqual(['failed', 'partial']);

    expect((await sync.cli('rejects')).stdout).toMatch(/^braze_rejected: 3 rows, such as\n.*\ninvalid_json: 1 row, /s);
    const found = jsonLines((await sync.cli('rejects', '--user', GONE, '--json')).stdout);
    expect(found.map(({ file, row }) => `${file} ${row}`)).toEqual(['main/2.json 1', 'main/3.json 1', 'main/3.json 4']);
    await world.client.pause(sync.name);
    await world.client.replay(sync.name, { run: partial.id, yes: true });

    await expect(world.client.forget([GONE])).rejects.toThrow('--yes');
    expect(await ledgerText(world)).toContain('private');
    expect(jsonLines((await world.cli('forget', GONE, '--yes', '--json')).stdout)).toEqual([
      { rejects: 3, replayRows: 1, replies: 0, memories: 1 },
    ]);
    const left = await ledgerText(world);
    expect(left).toContain('kept');
    expect(left.match(/.{0,20}(private|4711x(?!y))/gs)).toBeNull();

    world.braze.blockedIds.clear();
    await world.client.retry(sync.name, { yes: true });
    await world.client.resume(sync.name);
    await eventually(async () =>
      expect((await sync.runs()).map(({ status, read, rejected }) => [status, read, rejected])).toEqual([
        ['success', 1, 0],
        ['partial', 2, 1],
        ['partial', 4, 3],
        ['partial', 2, 1],
      ]),
    );
    expect([GONE, `${GONE}y`].map((id) => world.attributesOf(id))).toEqual([{ note: 'loaded' }, { note: 'kept' }]);
    const watched = jsonLines((await watching.end()).stdout);
    expect(watched.filter(({ file, status }) => file === 'main/1.json' && status === 'success')).toHaveLength(1);
  },
);
