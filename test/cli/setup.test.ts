import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { HeadgateProcess } from '../../standins/headgate-process.ts';
import { folderWith } from '../support/folder.ts';

// Records each call, and answers the two whose output the script uses.
const AZ = `#!/bin/sh
printf '%s\\0' "$@" >> calls; printf '\\1' >> calls
case "$1 $2 $3" in
  "storage account show") echo /accounts/acme ;;
  "ad sp create-for-rbac") touch principal ;;
  "ad sp list") if [ -e principal ]; then echo object-1; fi ;;
esac
`;

function cli(cwd, ...args) {
  return new HeadgateProcess(args, { cwd }).exited;
}

function callsOf(cwd, script) {
  execFileSync('sh', { cwd, input: `: > calls\n${script}`, env: { PATH: `${cwd}:${process.env.PATH}` } });
  const calls = readFileSync(join(cwd, 'calls'), 'utf8').split('\x01');
  return calls.map((call) => call.split('\0'));
}

function valuesOf(calls, option) {
  return calls.filter((call) => call.includes(option)).map((call) => call[call.indexOf(option) + 1]);
}

test('init writes a config that previews a file with no secret set, and never overwrites', async () => {
  const cwd = folderWith({ 'users.csv': 'external_id,payload\n007,"{""a"":1}"\n' });
  expect((await cli(cwd, 'init', '--container', 'a\nb')).status).toBe(2);
  expect((await cli(cwd, 'init')).stdout).toMatch(/AZURE_CLIENT_SECRET, BRAZE_URL, BRAZE_KEY\n/);
  const text = readFileSync(join(cwd, 'headgate.yaml'), 'utf8');
  expect(existsSync(resolve(cwd, /\$schema=(.*)/.exec(text)[1]))).toBe(true);
  expect((await cli(cwd, 'preview', 'attributes', 'users.csv')).stdout).toContain('{"external_id":"007","a":1}');
  expect(await cli(cwd, 'check')).toMatchObject({ status: 2, stderr: expect.stringContaining('is not set') });
  expect((await cli(cwd, 'init', '--account', 'other')).status).toBe(2);
  expect(readFileSync(join(cwd, 'headgate.yaml'), 'utf8')).toBe(text);
});

test('azure setup needs no secret, keeps a folder name text, and makes the service principal once', async () => {
  const folder = 'it\'s "$(touch a)" `touch b`\n$HOME; \\ é/';
  const made = folderWith();
  await cli(made, 'init', '--account', 'acme');
  const config = parse(readFileSync(join(made, 'headgate.yaml'), 'utf8'));
  config.syncs.attributes.from.folder = folder;
  config.syncs.nightly = { ...config.syncs.attributes, from: { source: 'lake' }, schedule: { every: '1d' } };
  const cwd = folderWith({ 'headgate.yaml': stringify(config), az: AZ });

  const { stdout: script } = await cli(cwd, 'azure', 'setup', 'attributes');
  const calls = callsOf(cwd, script);
  expect(valuesOf(calls, '--subject-begins-with')).toEqual([
    `/blobServices/default/containers/exports/blobs/${folder}`,
  ]);
  expect(valuesOf(calls, '--endpoint')).toEqual(['/accounts/acme/queueServices/default/queues/attributes']);
  expect(valuesOf(calls, '--storage-queue-msg-ttl')).toEqual(['-1']);
  expect(valuesOf(calls, '--role')).toEqual([
    'Storage Blob Data Reader',
    'Storage Queue Data Reader',
    'Storage Queue Data Message Processor',
  ]);
  expect(new Set(valuesOf(calls, '--scope'))).toEqual(new Set(['/accounts/acme']));
  expect(new Set(valuesOf(calls, '--assignee-object-id'))).toEqual(new Set(['object-1']));
  expect(readdirSync(cwd).sort()).toEqual(['az', 'calls', 'headgate.yaml', 'principal']);
  expect(callsOf(cwd, script).flat()).not.toContain('create-for-rbac');

  const scheduled = callsOf(cwd, (await cli(cwd, 'azure', 'setup', 'nightly', '--principal', 'my id')).stdout);
  expect(valuesOf(scheduled, '--role')).toEqual(['Storage Blob Data Reader']);
  expect(valuesOf(scheduled, '--assignee-object-id')).toEqual(['my id']);
  expect(scheduled.flat()).not.toContain('eventgrid');
});
