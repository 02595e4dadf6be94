// Installs Headgate as a user does, from its tarball and from a git URL, and loads a file with each.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { pollUntil } from '../src/waiting.ts';
import { startChildServer } from '../src/workers/child-server.ts';
import { startLocalTemporal } from '../src/workers/local-temporal.ts';
import { EventGrid, startAzurite } from '../standins/azure/index.ts';
import { startBraze } from '../standins/braze/index.ts';
import { freePort } from '../standins/listen.ts';

const ROOT = join(import.meta.dirname, '..');
const LOAD_MS = 60_000;
// A developer's own Temporal settings must not reach a server that is not ours.
const ENV = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')));

async function run(cwd: string, [program = '', ...args]: readonly string[], env = ENV): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd, env })).stdout;
  } catch (error) {
    const { stdout, stderr } = error as { stdout: string; stderr: string };
    throw new Error(`${program} ${args.join(' ')} failed:\n${stdout}${stderr}`);
  }
}

async function packed(scratch: string): Promise<string> {
  const name = await run(ROOT, ['npm', 'pack', '--silent', '--pack-destination', scratch]);
  return join(scratch, name.trim());
}

/** A repository of the files as they are now, committed or not. */
async function gitUrl(scratch: string): Promise<string> {
  const repository = join(scratch, 'headgate.git');
  const git = ['git', `--git-dir=${repository}`, `--work-tree=${ROOT}`];
  await run(scratch, ['git', 'init', '--quiet', '--bare', repository]);
  await writeFile(join(repository, 'info', 'exclude'), 'node_modules\n');
  await run(ROOT, [...git, 'add', '--all']);
  const author = ['-c', 'user.name=check', '-c', 'user.email=check@example.com', '-c', 'commit.gpgsign=false'];
  await run(ROOT, [...git, ...author, 'commit', '--quiet', '--no-verify', '--message', 'Check the install']);
  return `git+file://${repository}`;
}

async function loadFile(project: string): Promise<void> {
  await using stack = new AsyncDisposableStack();
  const started = async <T extends { close(): Promise<void> }>(server: Promise<T>): Promise<T> =>
    stack.adopt(await server, (running) => running.close());
  const [azurite, braze, temporal] = await Promise.all([
    started(startAzurite()),
    started(startBraze()),
    started(startLocalTemporal({ dbFile: join(project, 'temporal.db'), port: await freePort() })),
  ]);
  await Promise.all([azurite.blobs.createContainer('exports'), azurite.queues.createQueue('attributes')]);
  const env = {
    ...ENV,
    TEMPORAL_ADDRESS: temporal.address,
    TEMPORAL_CONFIG_FILE: join(project, 'no-temporal.toml'),
    AZURE_STORAGE_CONNECTION_STRING: azurite.connectionString,
    BRAZE_URL: braze.url,
    BRAZE_KEY: braze.apiKey,
  };
  const headgate = join(project, 'node_modules', '.bin', 'headgate');

  await run(project, [headgate, 'init', '--sign-in', 'connection-string']);
  const schema = /\$schema=(\.\/.*)/.exec(await readFile(join(project, 'headgate.yaml'), 'utf8'))?.[1];
  assert.equal(JSON.parse(await readFile(join(project, String(schema)), 'utf8')).title, 'headgate.yaml');
  await run(project, [headgate, 'check'], env);
  await started(startChildServer(headgate, ['up'], { cwd: project, env, ready: /attributes is active/ }));
  const file = Buffer.from('external_id,payload\n007,"{""tier"":""gold""}"\n');
  await new EventGrid(azurite).upload('exports', 'attributes/users.csv', file, 'attributes');
  const hasLoaded = async (): Promise<boolean> =>
    (await run(project, [headgate, 'runs', 'attributes', '--json'], env)).includes('"status":"success"');
  assert.ok(await pollUntil(hasLoaded, 500, AbortSignal.timeout(LOAD_MS)), 'the file did not load');
  assert.equal(braze.profiles.find({ external_id: '007' })?.attributes.tier, 'gold');
}

/** Strictly, and with the package's own declarations checked too. */
async function compileExamples(project: string): Promise<void> {
  await cp(join(project, 'node_modules', 'headgate', 'examples'), join(project, 'examples'), { recursive: true });
  const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', target: 'esnext', types: ['node'] };
  await writeFile(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['examples'] }));
  await run(project, [join(ROOT, 'node_modules', '.bin', 'tsc')]);
}

async function check(scratch: string, way: string, specifierIn: (scratch: string) => Promise<string>): Promise<void> {
  const project = join(scratch, way);
  await mkdir(project);
  await writeFile(join(project, 'package.json'), '{ "private": true, "type": "module" }');
  const quickly = ['--no-audit', '--no-fund', '--prefer-offline'];
  await run(project, ['npm', 'install', ...quickly, await specifierIn(scratch), '@types/node@24']);
  await loadFile(project);
  await compileExamples(project);
  console.log(`${way}: init, check and up loaded a file, and the examples compile (${Math.round(process.uptime())} s)`);
}

/** This checkout has no build script, so `npm ci` fails if it tries to build. */
async function checkOwnInstall(scratch: string): Promise<void> {
  const checkout = join(scratch, 'checkout');
  const { prepare } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8')).scripts;
  await cp(join(ROOT, prepare), join(checkout, prepare));
  await writeFile(join(checkout, 'package.json'), JSON.stringify({ scripts: { prepare } }));
  for (const command of ['install', 'ci']) await run(checkout, ['npm', command, '--no-audit']);
}

const scratch = await mkdtemp(join(tmpdir(), 'headgate-install-'));
const results = await Promise.allSettled([
  check(scratch, 'tarball', packed),
  check(scratch, 'git', gitUrl),
  checkOwnInstall(scratch),
]);
await rm(scratch, { recursive: true });
for (const result of results) if (result.status === 'rejected') console.error(result.reason);
process.exitCode = results.every(({ status }) => status === 'fulfilled') ? 0 : 1;
