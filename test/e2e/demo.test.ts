import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pollUntil } from '../../src/waiting.ts';
import { HeadgateProcess } from '../../standins/headgate-process.ts';

const MAIN = join(import.meta.dirname, '../../scripts/demo/main.ts');

function childrenOf(parent) {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/).map(Number))
    .filter(([, ppid]) => ppid === parent)
    .map(([pid]) => pid);
}

test('the demo loads its samples and a dropped file, and Ctrl-C ends it all', { timeout: 420_000 }, async (context) => {
  const cwd = mkdtempSync(join(tmpdir(), 'headgate-demo-'));
  const TMPDIR = mkdtempSync(join(tmpdir(), 'headgate-demo-tmp-'));
  // PostgreSQL runs as another user when the test runs as root.
  chmodSync(TMPDIR, 0o755);
  const demo = spawn(process.execPath, [MAIN], { cwd, env: { ...process.env, TMPDIR }, detached: true });
  const exited = once(demo, 'close');
  context.onTestFinished(async () => {
    demo.kill('SIGTERM');
    await exited;
    for (const folder of [cwd, TMPDIR]) rmSync(folder, { recursive: true });
  });
  let output = '';
  for (const stream of [demo.stdout, demo.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  async function printed(text) {
    await pollUntil(async () => output.includes(text) || demo.exitCode !== null, 50, context.signal);
    expect(output).toContain(text);
  }

  await printed('Watching .demo/drop/');
  expect(output).toContain('Email to data-team@example.com');
  expect(output).toContain('"status":"shipped"');
  expect(output).toContain('→ {"external_id":"1","title":"lead analyst"}');
  expect((await fetch(/Temporal UI: (\S+)/.exec(output)[1])).status).toBe(200);

  writeFileSync(join(cwd, '.demo/drop/attributes/my file.csv'), 'external_id,payload\nu1,"{""a"":1}"\nu2,oops\n');
  writeFileSync(join(cwd, '.demo/drop/clicks/mine.csv'), 'name\nAda\n');
  await printed('attributes/my file.csv: partial, 1 delivered, 1 rejected');
  await printed('clicks/mine.csv: failed');
  const config = /--config (.+)'/.exec(output)[1];
  const rejects = await new HeadgateProcess(['--config', config, 'rejects', 'attributes'], { cwd }).exited;
  expect(rejects.stdout).toContain('my file.csv');

  const started = childrenOf(demo.pid);
  expect(started.length).toBeGreaterThanOrEqual(5);
  // The terminal signals the whole group, and npm then passes the signal on again.
  process.kill(-demo.pid, 'SIGINT');
  demo.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
  for (const pid of started) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('headgate-'))).toEqual([]);
});
