import { execFileSync } from 'node:child_process';
import { cp, glob, readFile, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';

const PROGRAMS = ['bin/initdb', 'bin/postgres'];
const SUPPORT_FILES = ['lib/!(lib*).so', 'share/*.*', 'share/{extension,timezonesets,tsearch_data,zoneinfo}'];

/**
 * Copies what the server needs from a conda environment that `nobody` cannot enter, such as one under /root.
 * Returns the copy's bin folder.
 */
export async function copyInstallation(prefix: string, folder: string): Promise<string> {
  const support = await Array.fromAsync(glob(SUPPORT_FILES, { cwd: prefix }));
  for (const path of new Set([...PROGRAMS, ...librariesIn(prefix), ...support])) {
    await cp(join(prefix, path), join(folder, path), { recursive: true, dereference: true });
  }
  for (const program of PROGRAMS) await relocate(join(folder, program), prefix, folder);
  return join(folder, 'bin');
}

function librariesIn(prefix: string): string[] {
  const listing = execFileSync('ldd', PROGRAMS, { cwd: prefix, encoding: 'utf8' });
  const paths = listing.match(/(?<==> ).+(?= \(0x)/g) ?? [];
  return paths.map((path) => relative(prefix, path)).filter((path) => !path.startsWith('..'));
}

/** The programs hold their data's path. conda leaves room after each such string, to rewrite it as it installs. */
async function relocate(path: string, prefix: string, folder: string): Promise<void> {
  const program = await readFile(path);
  for (let start = program.indexOf(prefix); start >= 0; ) {
    const end = program.indexOf(0, start);
    const moved = program.toString('utf8', start, end).replaceAll(prefix, () => folder);
    const written = program.fill(0, start, end).write(moved, start);
    start = program.indexOf(prefix, start + written);
  }
  await writeFile(path, program);
}
