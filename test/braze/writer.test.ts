import { existsSync, readFileSync } from 'node:fs';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { brazeHttp } from '../../src/destinations/braze/api/destination.ts';
import { holdUntil } from '../../src/destinations/braze/api/rate-limit.ts';
import { brazeWriter } from '../../src/destinations/braze/api/writer.ts';
import { braze } from '../../src/destinations/braze/index.ts';
import { bodyOf } from '../../src/prepare/bodies.ts';
import { type Braze, startBraze } from '../../standins/braze/index.ts';
import { encode } from './encode.ts';

const SAMPLES = new URL('../../../shared/samples/braze/', import.meta.url);
const ATTRIBUTES = { dataType: 'attributes' };
const CATALOG = { dataType: 'catalog', catalog: 'shop' };
const CANVAS = { dataType: 'canvas-triggers', canvasId: 'welcome' };
const DELIVERED = { kind: 'judged', rejected: new Map(), others: 'delivered' };
const never = new AbortController().signal;

let server: Braze;
let opened: { close(): Promise<void> }[];

beforeEach(async () => {
  server = await startBraze({
    catalogs: { shop: { name: 'string', price: 'number' } },
    canvases: { welcome: 'active' },
  });
  opened = [];
});

afterEach(async () => {
  vi.useRealTimers();
  await Promise.all(opened.map((destination) => destination.close()));
  await server.close();
});

async function connect(target, connection = {}) {
  const settings = braze.connection.parse({ url: server.url, apiKey: server.apiKey, ...connection });
  const destination = await braze.connect(settings, braze.target.parse(target));
  opened.push(destination);
  return destination;
}

function writerFor(target, connection = {}) {
  const settings = braze.connection.parse({ url: server.url, apiKey: server.apiKey, ...connection });
  const http = brazeHttp(settings);
  opened.push(http);
  return brazeWriter(http, settings, braze.target.parse(target));
}

/** Sends rows of one group as one request. */
async function send(target, rows, { signal = never, ...connection } = {}) {
  const writer = writerFor(target, connection);
  const encoder = braze.encoder(braze.offlinePlan(target));
  const records = rows.map((row) => encode(encoder, row));
  expect(records.filter((record) => 'code' in record)).toEqual([]);
  return writer.write({ group: records[0].group, bodies: records.map((record) => bodyOf(record.body)) }, signal);
}

const users = (...ids) => ids.map((external_id) => ({ external_id, payload: '{"n":9007199254740993}' }));
const items = (...payloads) => payloads.map((payload, index) => ({ id: `i${index}`, payload }));
const codes = (reply) => Object.fromEntries([...reply.rejected].map(([index, { code }]) => [index, code]));
const waits = (kind, code) => ({ kind, fault: { kind: 'wait', code } });

describe('deliveries', () => {
  test('attributes arrive exactly, and an alias creates its user', async () => {
    const alias = { alias_name: 'n', alias_label: 'l' };
    const rows = [...users('é'), { ...alias, payload: '{}' }, { braze_id: 'unknown', payload: '{}' }];
    expect(await send(ATTRIBUTES, rows)).toEqual(DELIVERED);
    expect(JSON.stringify(server.profiles.find({ external_id: 'é' }).attributes)).toBe('{"n":9007199254740993}');
    expect(server.profiles.find({ user_alias: alias })).toBeDefined();
    expect(server.profiles.size).toBe(2);
  });

  test('updateExistingOnly creates nobody', async () => {
    expect(await send({ ...ATTRIBUTES, updateExistingOnly: true }, users('a'))).toEqual(DELIVERED);
    expect(server.profiles.size).toBe(0);
  });

  test.for([
    ['attributes', 'attributes_sample.json'],
    ['events', 'custom_events_sample.json'],
    ['purchases', 'purchases_sample.json'],
  ])("Braze's sample of %s loads", async ([dataType, file], { skip }) => {
    skip(!existsSync(SAMPLES), "Braze's sample files are not in this checkout");
    const rows = readFileSync(new URL(file, SAMPLES), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const applied = [];
    server.onApplied = ({ object }) => applied.push(object);
    expect(await send({ dataType }, rows)).toEqual(DELIVERED);
    expect(applied).toEqual(rows.map(({ external_id, payload }) => ({ external_id, ...JSON.parse(payload) })));
  });

  test('an item is replaced, edited and deleted', async () => {
    const stored = server.catalogs.get('shop').items;
    await send(CATALOG, items('{"name":"a","price":1}'));
    await send({ ...CATALOG, mode: 'edit' }, items('{"price":2}'));
    expect(stored.get('i0')).toEqual({ id: 'i0', name: 'a', price: 2 });
    await send(CATALOG, items('{"price":3}'));
    expect(stored.get('i0')).toEqual({ id: 'i0', price: 3 });
    expect(await send(CATALOG, [{ id: 'i0', deleted: true }])).toEqual(DELIVERED);
    expect(stored.size).toBe(0);
  });

  test('a user enters a Canvas, and is deleted', async () => {
    server.profiles.add({ external_id: 'u' });
    expect(await send(CANVAS, [{ external_id: 'u', properties: '{"a":1}' }])).toEqual(DELIVERED);
    expect(server.canvasEntries).toEqual([{ canvasId: 'welcome', user: { external_id: 'u' }, context: { a: 1 } }]);
    expect(await send({ dataType: 'user-deletes' }, [{ external_id: 'u' }])).toEqual(DELIVERED);
    expect(server.profiles.size).toBe(0);
  });
});

describe('refused rows', () => {
  test('an error inside a success rejects its row alone', async () => {
    server.blockedIds.add('b');
    const reply = await send(ATTRIBUTES, users('a', 'b', 'c'));
    expect(reply.others).toBe('delivered');
    expect([...reply.rejected]).toEqual([
      [1, { code: 'braze_rejected', message: expect.stringContaining('BLACKLISTED') }],
    ]);
  });

  test('a 400 for every object rejects each', async () => {
    server.blockedIds.add('a').add('b');
    expect(codes(await send(ATTRIBUTES, users('a', 'b')))).toEqual({ 0: 'braze_rejected', 1: 'braze_rejected' });
  });

  test.each([['text'], [{ type: 'x' }], [{ type: 'x', index: 2 }], [{ type: 'x', index: 1, input_array: 'events' }]])(
    'after the unplaced error %j no row is delivered or sent again',
    async (error) => {
      server.intercept = () => ({
        status: 201,
        body: { message: 'success', errors: [{ type: 'y', index: 0 }, error] },
      });
      expect(codes(await send(ATTRIBUTES, users('a', 'b')))).toEqual({ 0: 'braze_rejected', 1: 'braze_unconfirmed' });
    },
  );

  test('a catalog names its bad items, and the others go again', async () => {
    const reply = await send(CATALOG, items('{"price":1}', '{"color":1}', '{"price":"x"}'));
    expect(reply.others).toBe('retry');
    expect(codes(reply)).toEqual({ 1: 'braze_rejected', 2: 'braze_rejected' });
  });

  test.each([
    [
      400,
      { message: 'Invalid Request', errors: [{ id: 'invalid-fields', parameters: [], parameter_values: [] }] },
      'braze_rejected',
    ],
    [413, '<html>', 'request_too_large'],
  ])('a %i that names no row refuses the batch', async (status, body, code) => {
    server.intercept = () => ({ status, body });
    expect(await send(CATALOG, items('{}', '{}'))).toMatchObject({ kind: 'refused', problem: { code } });
  });
});

describe('faults that reject no row', () => {
  test.each([
    [401, { message: 'Invalid API key: braze-stand-in-key' }, 'retry', 'invalid_api_key'],
    [403, { message: 'Access Denied' }, 'retry', 'permission_denied'],
    [404, { message: 'Invalid URL' }, 'retry', 'wrong_url'],
    [308, '', 'retry', 'wrong_url'],
    [400, '<html>ann</html>', 'retry', 'unexpected_reply'],
    [429, '', 'retry', 'rate_limited'],
    [200, '<html>ann</html>', 'unknown', 'unexpected_reply'],
    [200, { ok: true }, 'unknown', 'unexpected_reply'],
    [503, { message: 'ann' }, 'unknown', 'server_error'],
  ])('%i with %j', async (status, body, kind, code) => {
    server.intercept = () => ({ status, body });
    const reply = await send(ATTRIBUTES, users('ann'));
    expect(reply).toMatchObject(waits(kind, code));
    expect(reply.fault.message).not.toMatch(/\bann\b|stand-in-key/);
  });

  test.each([
    ['paused', 'canvas_inactive'],
    ['archived', 'canvas_inactive'],
    [undefined, 'canvas_not_found'],
  ])('a Canvas that is %s', async (state, code) => {
    server.canvases.set('welcome', state);
    expect(await send(CANVAS, [{ external_id: 'u', properties: '{}' }])).toMatchObject(waits('retry', code));
  });

  test('a catalog that is missing, or an account that is full', async () => {
    expect(await send({ ...CATALOG, catalog: 'gone' }, items('{}'))).toMatchObject(waits('retry', 'catalog_not_found'));
    const errors = [{ id: 'company-size-limit-surge', parameters: ['id'], parameter_values: ['i0'] }];
    server.intercept = () => ({ status: 400, body: { message: 'Invalid Request', errors } });
    expect(await send(CATALOG, items('{}'))).toMatchObject(waits('retry', 'catalog_storage_full'));
  });

  test('a request that never left is safe to repeat', async () => {
    const unsent = waits('retry', 'unreachable');
    expect(await send(ATTRIBUTES, users('a'), { signal: AbortSignal.abort() })).toMatchObject(unsent);
    expect(await send(ATTRIBUTES, users('a'), { url: server.url.replace('http', 'https') })).toMatchObject(unsent);
    const closed = await startBraze();
    await closed.close();
    expect(await send(ATTRIBUTES, users('a'), { url: closed.url })).toMatchObject(unsent);
    expect(server.requests).toEqual([]);
  });

  test('a request aborted while connecting is never sent', async () => {
    const writer = writerFor(ATTRIBUTES);
    const controller = new AbortController();
    const reply = writer.write({ group: '', bodies: ['{"external_id":"a"}'].map(bodyOf) }, controller.signal);
    controller.abort();
    expect(await reply).toMatchObject({ kind: 'retry' });
    expect(await writer.write({ group: '', bodies: ['{"external_id":"b"}'].map(bodyOf) }, never)).toEqual(DELIVERED);
    expect(server.profiles.all().map((profile) => profile.external_id)).toEqual(['b']);
  });

  test.each(['reset', 'abort', 'time-out'])('after a %s the rows are in doubt, and were sent once', async (cause) => {
    const controller = new AbortController();
    await connect(ATTRIBUTES);
    vi.useFakeTimers({ toFake: cause === 'time-out' ? ['setTimeout', 'clearTimeout'] : ['Date'] });
    server.intercept = () => {
      if (cause === 'abort') controller.abort();
      if (cause === 'time-out') vi.advanceTimersByTime(5000);
      return { connection: cause === 'reset' ? 'reset' : 'hang' };
    };
    const reply = await send(ATTRIBUTES, users('a'), { signal: controller.signal, timeout: '5s' });
    expect(reply).toMatchObject(waits('unknown', 'no_answer'));
    expect(server.requests).toHaveLength(1);
  });
});

describe('rate limits', () => {
  const NOW = 1_800_000_000_000;

  test.each(['epoch', 'seconds-left', 'retry-after'])('the %s style holds until the window ends', async (style) => {
    vi.useFakeTimers({ toFake: ['Date'], now: NOW + 20_000 });
    server.rateLimit = { requests: 2, perMs: 60_000, style };
    expect(await send(ATTRIBUTES, users('a'))).toEqual(DELIVERED);
    expect(await send(ATTRIBUTES, users('b'))).toEqual({ ...DELIVERED, holdUntil: NOW + 60_000 });
    expect(await send(ATTRIBUTES, users('c'))).toMatchObject({
      ...waits('retry', 'rate_limited'),
      holdUntil: NOW + 60_000,
    });
  });

  test.each([
    [{ 'retry-after': '7' }, 7000],
    [{ 'retry-after': new Date(NOW + 9000).toUTCString() }, 9000],
    [{}, 1000],
    [{ 'x-ratelimit-reset': String(NOW / 1000 - 5) }, 1000],
    [{ 'x-ratelimit-reset': String(NOW) }, 3_600_000],
  ])('a 429 with %j holds for %i ms', (headers, wait) => {
    expect(holdUntil({ status: 429, headers }, NOW)).toBe(NOW + wait);
  });
});

describe('plans', () => {
  test("a catalog's fields are asked for once in a while", async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const destination = await connect(CATALOG);
    const [plan] = await Promise.all([destination.plan(undefined, never), destination.plan(undefined, never)]);
    expect(plan.fields).toContainEqual({ name: 'price', type: 'number' });
    expect(server.requests).toHaveLength(1);
    server.addCatalog('shop', { color: 'string' });
    vi.advanceTimersByTime(11_000);
    expect((await destination.plan(undefined, never)).fields).toContainEqual({ name: 'color', type: 'string' });
  });

  test('a missing catalog is waited for', async () => {
    const destination = await connect({ ...CATALOG, catalog: 'later' });
    await expect(destination.plan(undefined, never)).rejects.toMatchObject({
      kind: 'wait',
      message: expect.stringContaining('"later"'),
    });
    server.addCatalog('later', {});
    expect((await destination.plan(undefined, never)).fields).toEqual([{ name: 'id', type: 'string' }]);
  });
});

describe('check', () => {
  const check = async (target, connection) => (await connect(target, connection)).check(never);

  test.each([
    [ATTRIBUTES, ['ok']],
    [{ dataType: 'user-deletes' }, ['ok']],
    [CANVAS, ['ok', 'note']],
    [CATALOG, ['ok', 'ok', 'ok']],
  ])('%j passes, and sends no data', async (target, results) => {
    expect((await check(target)).map(({ result }) => result)).toEqual(results);
    expect(server.requests.filter(({ body }) => body !== '' && body !== '{}')).toEqual([]);
  });

  test('it tells the causes apart', async () => {
    const failed = (text) => [
      { subject: expect.any(String), result: 'failed', message: expect.stringContaining(text) },
    ];
    server.apiKeys.set('narrow', ['catalogs.get', 'catalogs.replace_items']);
    expect(await check(ATTRIBUTES, { apiKey: 'wrong' })).toEqual(failed('`apiKey`'));
    expect(await check(ATTRIBUTES, { apiKey: 'narrow' })).toEqual(failed('permission users.track'));
    expect(await check(ATTRIBUTES, { url: `${server.url}/users/track` })).toEqual(failed('no such endpoint'));
    expect(await check({ ...CATALOG, catalog: 'gone' })).toEqual(failed('no catalog named "gone"'));
    expect((await check(CATALOG, { apiKey: 'narrow' })).map(({ result }) => result)).toEqual(['ok', 'ok', 'note']);
  });
});
