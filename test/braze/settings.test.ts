import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { brazeWriter } from '../../src/destinations/braze/api/writer.ts';
import { braze } from '../../src/destinations/braze/index.ts';

const BASE = { url: 'https://rest.iad-01.braze.com', apiKey: 'secret-one' };
const pathsOf = (schema, value) => schema.safeParse(value).error?.issues.map((issue) => issue.path.join('.')) ?? [];

/** Connecting opens no socket. */
async function describe(connection, target = { dataType: 'attributes' }) {
  const settings = [braze.connection.parse({ ...BASE, ...connection }), braze.target.parse(target)];
  const destination = await braze.connect(...settings);
  await destination.close();
  const writer = brazeWriter(undefined, ...settings);
  return { identity: destination.identity, budget: writer.budget(''), limits: writer.limits };
}

test.each([
  [{ url: 'http://127.0.0.1:8080' }, []],
  [{ url: 'http://[::1]:8080/braze' }, []],
  [{ url: 'http://rest.iad-01.braze.com' }, ['url']],
  [{ url: 'http://127.0.0.1.example.com' }, ['url']],
  [{ url: 'https://user:pass@rest.iad-01.braze.com' }, ['url']],
  [{ url: 'rest.iad-01.braze.com' }, ['url']],
  [{ apiKey: 'key\n' }, []],
  [{ apiKey: 'Bearer key' }, ['apiKey']],
  [{ rateLimit: 'on' }, ['rateLimit']],
  [{ timeout: '0s' }, ['timeout']],
])('the connection %j is wrong at %j', (keys, paths) => {
  expect(pathsOf(braze.connection, { ...BASE, ...keys })).toEqual(paths);
});

test.each([
  [{ dataType: 'catalog' }, ['catalog']],
  [{ dataType: 'catalog', catalog: '../users' }, ['catalog']],
  [{ dataType: 'canvas-triggers' }, ['canvasId']],
  [{ dataType: 'attributes', mode: 'edit', canvasId: 'c' }, ['canvasId', 'mode']],
  [{ dataType: 'user-deletes', payload: 'columns', updateExistingOnly: true }, ['updateExistingOnly', 'payload']],
  [{ dataType: 'attributes', empty: 'unset' }, ['empty']],
  [{ dataType: 'catalog', catalog: 'c', payload: 'columns', empty: 'keep' }, ['empty']],
  [{ dataType: 'catalog', catalog: 'c', payload: 'columns', empty: 'keep', mode: 'edit' }, []],
])('the target %j is wrong at %j', (keys, paths) => {
  expect(pathsOf(braze.target, keys)).toEqual(paths);
});

test('a budget belongs to a workspace and an endpoint, and the identity outlives a key', async () => {
  const one = await describe({});
  const two = await describe({ apiKey: 'secret-two' });
  expect(one.budget).toMatchObject({ requests: 3000, perMs: 3000 });
  expect(JSON.stringify(one)).not.toContain('secret');
  expect(two.identity).toBe(one.identity);
  expect(two.budget.key).not.toBe(one.budget.key);
  expect((await describe({}, { dataType: 'events' })).budget.key).toBe(one.budget.key);
  expect((await describe({}, { dataType: 'user-deletes' })).budget.key).not.toBe(one.budget.key);

  const labelled = await describe({ workspace: 'prod' });
  expect(await describe({ workspace: 'prod', apiKey: 'secret-two' })).toEqual(labelled);
  expect(labelled.identity).not.toBe(one.identity);
  expect((await describe({ rateLimit: 'off' })).budget).toBeUndefined();
  expect((await describe({ rateLimit: { requests: 5, per: '1m' } })).budget).toMatchObject({
    requests: 5,
    perMs: 60_000,
  });
});

test('only events and purchases may repeat a user in a request', async () => {
  const types = ['attributes', 'events', 'purchases', 'user-deletes'];
  const all = await Promise.all(types.map((dataType) => describe({}, { dataType })));
  expect(all.map(({ limits }) => limits.repeatsKeys)).toEqual([false, true, true, false]);
});

test('loading the connector does not load the HTTP client', () => {
  const script = `
    const seen = new Set();
    (await import('node:module')).registerHooks({ resolve: (name, context, next) => (seen.add(name), next(name, context)) });
    await import('./src/destinations/braze/index.ts');
    console.log(seen.has('zod'), seen.has('undici'));`;
  const options = { encoding: 'utf8', env: { ...process.env, FORCE_COLOR: '0' } };
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', script], options)).toBe('true false\n');
});
