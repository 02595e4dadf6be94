import { mkdir, readdir, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../../src/fault.ts';
import { sleep } from '../../src/waiting.ts';
import type { Demo } from './demo.ts';
import { say, showRun } from './show.ts';

export const DROP_FOLDER = '.demo/drop';

const LOOK_EVERY_MS = 500;

/** Each file's size and time, by path. Hidden files are editors' and file managers' own. */
async function look(folders: readonly string[]): Promise<Map<string, string>> {
  const versions = new Map<string, string>();
  for (const folder of folders) {
    for (const name of await readdir(folder).catch(() => [])) {
      const file = await stat(join(folder, name)).catch(() => undefined);
      if (file?.isFile() && !name.startsWith('.')) versions.set(join(folder, name), `${file.size} ${file.mtimeMs}`);
    }
  }
  return versions;
}

async function load(demo: Demo, path: string): Promise<void> {
  try {
    await showRun(demo, await demo.load(basename(dirname(path)), basename(path), path, demo.interrupted));
  } catch (error) {
    if (!demo.interrupted.aborted) say(`${path}: ${messageOf(error)}`);
  }
}

/** Makes a folder for each sync. Returns what loads the files that are put there from now on, until Ctrl-C. */
export async function openDropFolder(demo: Demo): Promise<() => Promise<void>> {
  const folders = demo.fileSyncs.map((sync) => join(DROP_FOLDER, sync));
  for (const folder of folders) await mkdir(folder, { recursive: true });
  const taken = await look(folders);
  return async (): Promise<void> => {
    for (let before = new Map<string, string>(); ; await sleep(LOOK_EVERY_MS, demo.interrupted)) {
      demo.interrupted.throwIfAborted();
      const now = await look(folders);
      for (const [path, version] of now) {
        const isStillWritten = before.get(path) !== version;
        if (isStillWritten || taken.get(path) === version) continue;
        taken.set(path, version);
        // Not awaited, so that a paused sync holds up no other.
        void load(demo, path);
      }
      before = now;
    }
  };
}
