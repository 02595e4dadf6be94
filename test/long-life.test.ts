import { readdirSync } from 'node:fs';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { describe, expect, test } from 'vitest';
import { contentsOf } from '../scripts/fixtures/contents.ts';
import { FORMAT_VERSION } from '../src/ledger/migrations/index.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures');
const workflowBundle = { codePath: join(import.meta.dirname, '../dist/workflow-bundle.js') };
const recorded = readdirSync(FIXTURES).filter((name) => name.startsWith('format-'));

Runtime.install({ logger: new DefaultLogger('ERROR') });

async function failuresOf(recordings) {
  const results = await Array.fromAsync(Worker.runReplayHistories({ workflowBundle }, recordings));
  expect(results).toHaveLength(recordings.length);
  return results.flatMap(({ workflowId, error }) => (error ? `${workflowId}: ${error.message}` : []));
}

test('every ledger format has a recording (`npm run record-fixtures`)', () => {
  for (let version = 1; version <= FORMAT_VERSION; version++) expect(recorded).toContain(`format-${version}`);
});

describe.each(recorded)('%s', (name) => {
  const unzipped = async (file) => gunzipSync(await readFile(join(FIXTURES, name, file)));

  test("its workflows go on under today's code, and would not if that took other steps", async () => {
    const text = (await unzipped('histories.jsonl.gz')).toString().trim();
    const recordings = text.split('\n').map((line) => JSON.parse(line));
    const types = new Set(recordings.map(({ type }) => type));
    expect(types).toEqual(new Set(['syncWorkflow', 'fileWorkflow', 'scheduledWorkflow']));
    for (const step of ['workflowExecutionContinuedAsNew', 'workflowExecutionFailed', 'activityTaskFailed', '"pause"'])
      expect(text.includes(step), step).toBe(true);
    expect(await failuresOf(recordings)).toEqual([]);

    const file = JSON.stringify(recordings.find(({ type }) => type === 'fileWorkflow'));
    expect(await failuresOf([JSON.parse(file.replace('"loadFile"', '"other"'))])).toHaveLength(1);
  });

  test('its ledger opens whole', async ({ onTestFinished }) => {
    const folder = await mkdtemp(join(tmpdir(), 'headgate-fixture-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    await writeFile(join(folder, 'ledger.db'), await unzipped('ledger.db.gz'));
    const expected = JSON.parse(await readFile(join(FIXTURES, name, 'ledger.json'), 'utf8'));
    expect(await contentsOf(join(folder, 'ledger.db'))).toMatchObject(expected);
  });
});
