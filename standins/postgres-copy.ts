import { execFileSync } from 'node:child_process';
import { cp, glob, readFile, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';

const PROGRAMS = ['bin/initdb', 'bin/postgres'];
const SUPPORT_FILES = ['lib/!(lib*).so', 'share/*.*', 'share/{extension,timezonesets,tsearch_data,zoneinfo}'];

/**
 * Copies what the server needs from a conda environment that `nobody` cannot enter, such as one under /root, into the
 * folder that will hold the data directory. Returns the copy's bin folder.
 */
export async function copyInstallation(prefix: string, folder: string): Promise<string> {
  const support = await Array.fromAsync(glob(SUPPORT_FILES, { cwd: prefix }));
  for (const path of new Set([...PROGRAMS, ...librariesIn(prefix), ...support])) {
    await cp(join(prefix, path), join(folder, path), { recursive: true, dereference: true });
  }
  await moveTimeZones(join(folder, 'bin/postgres'), prefix);
  return join(folder, 'bin');
}

function librariesIn(prefix: string): string[] {
  const listing = execFileSync('ldd', PROGRAMS, { cwd: prefix, encoding: 'utf8' });
  const paths = listing.match(/(?<==> ).+(?= \(0x)/g) ?? [];
  return paths.map((path) => relative(prefix, path)).filter((path) => !path.startsWith('..'));
}

/** The one path that the server does not derive from its own, and has no setting for. conda patches it likewise. */
async function moveTimeZones(server: string, prefix: string): Promise<void> {
  const program = await readFile(server);
  const original = Buffer.from(`${prefix}/share/zoneinfo\0`);
  const offset = program.indexOf(original);
  if (offset < 0) return;
  program.fill(0, offset, offset + original.length).write('../share/zoneinfo', offset);
  await writeFile(server, program);
}
