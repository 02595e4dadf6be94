import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { type Braze, startBraze } from '../../standins/braze/index.ts';

let braze: Braze;
beforeEach(async () => {
  braze = await startBraze({
    catalogs: { shoes: { name: 'string', price: 'number', meta: 'object' } },
    canvases: { welcome: 'active' },
  });
});
afterEach(async () => {
  vi.useRealTimers();
  await braze.close();
});

async function call(path, body, { method = 'POST', headers = {}, signal = undefined } = {}) {
  const response = await fetch(braze.url + path, {
    method,
    signal,
    headers: { authorization: `Bearer ${braze.apiKey}`, 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  return { status: response.status, headers: Object.fromEntries(response.headers), body: await response.json() };
}
const track = (...attributes) => call('/users/track', { attributes });
const attributesOf = (external_id) => braze.profiles.find({ external_id })?.attributes;
const one = { attributes: [{ external_id: 'a', n: 1 }] };
const user_alias = { alias_name: 'n', alias_label: 'l' };

test('refuses a bad key, permission, path, type, size, syntax or count', async () => {
  braze.apiKeys.set('narrow', ['users.delete']);
  const replies = await Promise.all([
    call('/users/track', one, { headers: { authorization: 'Bearer wrong' } }),
    call('/users/track', one, { headers: { authorization: 'Bearer narrow' } }),
    call('/users/trick', one),
    call('/users/track', one, { headers: { 'content-type': 'text/plain' } }),
    track({ external_id: 'a', text: 'é'.repeat(2 * 1024 * 1024) }),
    call('/users/track', '{'),
    call('/users/track', { attributes: Array(75).fill({ external_id: 'a' }), events: [{}] }),
  ]);
  expect(replies.map((reply) => reply.status)).toEqual([401, 403, 404, 415, 413, 400, 400]);
  expect(braze.profiles.size).toBe(0);
});

describe('/users/track', () => {
  test('applies the good objects and reports the bad ones by position', async () => {
    braze.blockedIds.add('blocked');
    const bad = [
      { email: 'nope' },
      { external_id: 'blocked' },
      { external_id: 'b', braze_id: 'c' },
      { external_id: 7 },
    ];
    const { status, body } = await track({ external_id: 'a' }, ...bad, { external_id: 'a' });
    expect([status, body.attributes_processed]).toEqual([201, 1]);
    expect(body.errors.map((error) => error.index)).toEqual([1, 2, 3, 4]);
    expect(braze.profiles.size).toBe(1);
    expect((await track(...bad)).status).toBe(400);
  });

  test('creates users only where Braze does', async () => {
    await track({ user_alias }, { braze_id: 'b' }, { external_id: 'a', _update_existing_only: true });
    expect(braze.profiles.size).toBe(0);
    await track({ user_alias, _update_existing_only: false, n: 1 }, { phone: '+15551230000', n: 2 });
    expect(braze.profiles.find({ user_alias })?.attributes).toEqual({ n: 1 });
    expect(braze.profiles.find({ phone: '+15551230000' })?.attributes).toEqual({ n: 2 });
  });

  test('a shared email finds the user with an external id', async () => {
    const email = 'a@example.com';
    await track({ external_id: 'a', email }, { user_alias, email, _update_existing_only: false }, { email, n: 1 });
    expect(attributesOf('a')).toEqual({ email, n: 1 });
  });

  test('unsets, operates, merges and overwrites', async () => {
    await track(
      { external_id: 'a', gone: 1, n: 1, tags: ['x'], m: { a: { b: 1 } }, o: { a: 1 }, pets: [{ id: 1 }, { id: 2 }] },
      { external_id: 'a', gone: null, n: { inc: 2 }, tags: { add: ['y'], remove: ['x'] }, o: { b: 2 } },
      { external_id: 'a', _merge_objects: true, m: { a: { c: 2 } } },
      { external_id: 'a', pets: { $remove: [{ $identifier_key: 'id', $identifier_value: 1 }] } },
      { external_id: 'a', pets: { $update: [{ $identifier_key: 'id', $identifier_value: 2, $new_object: { n: 1 } }] } },
      { external_id: 'a', o: { dropped: null } },
    );
    expect(attributesOf('a')).toEqual({
      n: 3,
      tags: ['y'],
      m: { a: { b: 1, c: 2 } },
      o: { b: 2 },
      pets: [{ id: 2, n: 1 }],
    });
  });

  test('keeps every digit', async () => {
    await call(
      '/users/track',
      '{"attributes":[{"external_id":"a","big":9007199254740993,"tiny":1e-400,"plain":1.50}]}',
    );
    expect(JSON.stringify(attributesOf('a'))).toBe('{"big":9007199254740993,"tiny":1e-400,"plain":1.5}');
  });

  test('checks and keeps events and purchases', async () => {
    const event = { name: 'e', time: '2026-01-01T00:00:00:000Z' };
    const purchase = { product_id: 'p', currency: 'USD', price: 1.5, time: '2026-01-01T00:00:00Z' };
    const forUser = (objects) => objects.map((object) => ({ external_id: 'a', ...object }));
    const { body } = await call('/users/track', {
      events: forUser([event, { ...event, time: '2026-02-30' }, { ...event, properties: { time: 1 } }]),
      purchases: forUser([{ ...purchase, quantity: 101 }, purchase]),
    });
    expect(body.errors).toMatchObject([
      { input_array: 'events', index: 1 },
      { input_array: 'events', index: 2 },
      { input_array: 'purchases', index: 0, type: "'quantity' is not valid" },
    ]);
    expect(braze.profiles.all()).toMatchObject([{ events: [event], purchases: [purchase] }]);
  });
});

test('deletes users, one kind per request', async () => {
  braze.profiles.add({ external_id: 'a' });
  expect((await call('/users/delete', { external_ids: ['a'], braze_ids: ['b'] })).status).toBe(400);
  expect((await call('/users/delete', { external_ids: Array(51).fill('a') })).status).toBe(400);
  expect((await call('/users/delete', { external_ids: ['a'] })).body.deleted).toBe(1);
  expect([braze.profiles.size, braze.deletedUsers]).toEqual([0, [{ external_id: 'a' }]]);
});

describe('catalogs', () => {
  const write = (method, ...items) => call('/catalogs/shoes/items', { items }, { method });

  test('lists, creates, replaces, edits and deletes', async () => {
    await write('POST', { id: 'a', name: 'A' }, { id: 'b', name: 'B' }, { id: 'c' });
    await write('PUT', { id: 'a', price: 1 });
    await write('PATCH', { id: 'b', price: 2 }, { id: 'unknown', price: 3 });
    expect((await write('DELETE', { id: 'c' })).status).toBe(202);
    expect([...braze.catalogs.get('shoes').items.values()]).toEqual([
      { id: 'a', price: 1 },
      { id: 'b', name: 'B', price: 2 },
    ]);
    const { body } = await call('/catalogs', undefined, { method: 'GET' });
    expect(body.catalogs).toMatchObject([{ name: 'shoes', num_items: 2 }]);
    expect((await call('/catalogs/hats/items', { items: [{ id: 'a' }] })).status).toBe(404);
  });

  test.each([
    ['items-missing-ids', {}],
    ['ids-not-strings', { id: 1 }],
    ['invalid-ids', { id: 'a b' }],
    ['ids-not-unique', { id: 'good' }],
    ['invalid-fields', { id: 'a', colour: 'red' }],
    ['unable-to-coerce-value', { id: 'a', price: 'free' }],
    ['items-too-large', { id: 'a', name: 'x'.repeat(5001) }],
    ['invalid-keys-in-value-object', { id: 'a', meta: { 'a.b': 1 } }],
  ])('%s refuses the whole batch', async (id, item) => {
    expect(await write('PUT', { id: 'good' }, item)).toMatchObject({ status: 400, body: { errors: [{ id }] } });
    expect(braze.catalogs.get('shoes').items.size).toBe(0);
  });
});

test('only known users enter a Canvas, and only an active one', async () => {
  braze.profiles.add({ external_id: 'a' });
  const recipients = [{ external_user_id: 'a', context: { n: 1 } }, { external_user_id: 'unknown' }];
  const trigger = (canvas_id) => call('/canvas/trigger/send', { canvas_id, recipients });
  expect((await trigger('welcome')).body.notice).toBeUndefined();
  braze.canvases.set('welcome', 'paused');
  expect(await trigger('welcome')).toMatchObject({ status: 201, body: { notice: expect.stringContaining('paused') } });
  expect((await trigger('other')).status).toBe(400);
  expect(braze.canvasEntries).toEqual([{ canvasId: 'welcome', user: { external_id: 'a' }, context: { n: 1 } }]);
});

test.each([
  ['epoch', { 'x-ratelimit-reset': '1800000003', 'x-ratelimit-remaining': '0' }],
  ['seconds-left', { 'x-ratelimit-reset': '2' }],
  ['retry-after', { 'x-ratelimit-retry-after': '2' }],
])('enforces a rate limit in the %s style', async (style, headers) => {
  vi.useFakeTimers({ toFake: ['Date'], now: 1_800_000_001_000 });
  braze.rateLimit = { requests: 1, perMs: 3000, style };
  expect((await call('/users/track', one)).status).toBe(201);
  expect(await call('/users/track', one)).toMatchObject({ status: 429, headers });
  vi.setSystemTime(1_800_000_003_000);
  expect((await call('/users/track', one)).status).toBe(201);
});

test('intercepts before or after applying, and counts without state', async () => {
  const applied = [];
  braze.keepState = false;
  braze.onApplied = ({ object }) => applied.push(object.external_id);
  braze.intercept = () => ({ status: 503, body: {} });
  await track({ external_id: 'before' });
  braze.intercept = async () => ({ connection: 'reset', applied: true });
  await expect(track({ external_id: 'after' })).rejects.toThrow('fetch failed');
  expect([applied, braze.profiles.size]).toEqual([['after'], 0]);
  expect(braze.requests.map((request) => request.status)).toEqual([503, undefined]);
});

test('counts a user who is in two requests at once', async () => {
  await track({ external_id: 'a' }, { external_id: 'a' });
  braze.intercept = () => ({ connection: 'hang' });
  const abort = new AbortController();
  const hung = call('/users/track', one, { signal: abort.signal });
  await expect.poll(() => braze.requests.length, { timeout: 30_000 }).toBe(2);
  braze.intercept = undefined;
  await track({ external_id: 'b' });
  expect(braze.overlaps).toBe(0);
  await track({ external_id: 'a' });
  expect(braze.overlaps).toBe(1);
  abort.abort();
  await expect(hung).rejects.toThrow('abort');
});
