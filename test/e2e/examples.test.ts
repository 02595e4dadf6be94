import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rows, test } from '../support/world.ts';

test('the example scripts start a sync, wait for an upload, and replay its rejects', async ({ world }) => {
  const env = { PATH: process.env.PATH, AZURE_STORAGE_CONNECTION_STRING: world.azurite.connectionString };
  const run = (script, ...args) =>
    new Promise((resolve) => {
      const path = join(import.meta.dirname, '../../examples', script);
      execFile(process.execPath, [path, ...args], { cwd: world.folder, env }, (error, stdout, stderr) =>
        resolve([error?.code ?? 0, stdout + stderr]),
      );
    });
  const sync = await world.addSync('main', { from: { listEvery: '1s', settle: '0s' } });
  await world.worker();
  expect(await run('start-sync.ts', sync.name)).toEqual([0, `${sync.name} is active\n`]);

  const upload = async (count, name = 'main/users.json') => {
    await writeFile(join(world.folder, 'users.json'), rows(count));
    return run('upload-and-wait.ts', sync.name, 'users.json', world.id, name);
  };
  expect(await upload(1)).toEqual([0, 'success: 1 delivered, 0 rejected\n']);
  world.braze.blockedIds.add('u3');
  expect(await upload(3)).toEqual([1, expect.stringMatching(/^partial: 2 delivered, 1 rejected\nrow 3: /)]);
  expect(await upload(1, 'elsewhere/users.json')).toEqual([1, expect.stringContaining('would never load')]);

  world.braze.blockedIds.clear();
  expect(await run('replay-rejects.ts', sync.name)).toEqual([
    0,
    'main/users.json (replay): 1 delivered, 0 rejected again\n',
  ]);
  expect(world.attributesOf('u3')).toEqual({ n: 3 });
});
