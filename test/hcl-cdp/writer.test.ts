import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { hclCdp } from '../../src/destinations/hcl-cdp/index.ts';
import { bodyOf } from '../../src/prepare/bodies.ts';
import { type HclCdp, startHclCdp } from '../../standins/hcl-cdp/index.ts';

const TARGET = { userIdField: 'user_id', eventNameField: 'event', primaryIdentifier: 'identity' };
const EVENT = { type: 'track', eventname: 'seen', identity: 'u1', properties: {} };
const never = new AbortController().signal;

let cdp: HclCdp;
let opened = [];

beforeEach(async () => {
  cdp = await startHclCdp();
  opened = [];
});

afterEach(async () => {
  await Promise.all(opened.map((destination) => destination.close()));
  await cdp.close();
});

async function connect(connection = {}) {
  const { url, apiKey, passKey } = cdp;
  const settings = hclCdp.connection.parse({ url, apiKey, passKey, ...connection });
  opened.push(await hclCdp.connect(settings, hclCdp.target.parse(TARGET)));
  return opened.at(-1);
}

const writerFor = async (connection) => (await (await connect(connection)).open(undefined, never)).writer;

async function send(connection = {}, event = EVENT) {
  return (await writerFor(connection)).write({ group: '', bodies: [bodyOf(JSON.stringify(event))], rows: [1] }, never);
}

test('an accepted event is delivered, and tracked under the id that the CDP gave it', async () => {
  const reply = await send();
  expect(cdp.events).toEqual([{ id: expect.any(String), body: EVENT }]);
  expect(reply).toEqual({
    kind: 'judged',
    rejected: new Map(),
    others: 'delivered',
    tracking: { statusCode: 200, isSuccess: true, message: 'Data Processed successfully', id: cdp.events[0].id },
  });
});

test.each([
  [401, 'retry', 'invalid_api_key', '`passKey`'],
  [403, 'retry', 'permission_denied', 'IP address'],
  [404, 'retry', 'wrong_url', '`url`'],
  [405, 'retry', 'wrong_url', '`url`'],
  [308, 'retry', 'wrong_url', '`url`'],
  [407, 'retry', 'unexpected_reply', 'proxy'],
  [429, 'retry', 'rate_limited', '`rateLimit`'],
  [500, 'unknown', 'server_error', '`onDoubt: reject`'],
  [503, 'unknown', 'server_error', '`onDoubt: reject`'],
])('HTTP %i rejects no row: it is %s, %s', async (status, kind, code, remedy) => {
  cdp.intercept = () => ({ status, headers: { location: cdp.url }, body: { message: `ann ${cdp.passKey}` } });
  const reply = await send();
  expect(reply).toMatchObject({
    kind,
    fault: { kind: 'wait', code, message: expect.stringContaining(remedy) },
    tracking: { statusCode: status, isSuccess: false, message: 'ann ***', id: '' },
  });
  expect(reply.fault.message).not.toContain('ann ');
  expect(cdp.requests).toHaveLength(1);
});

test.each([
  [400, { message: 'Bad sku' }, 'hcl_rejected', 'Bad sku'],
  [400, '<html>', 'hcl_rejected', 'No reason given'],
  [422, null, 'hcl_rejected', 'No reason given'],
  [413, '', 'request_too_large', 'smaller'],
])('HTTP %i with %j refuses the row', async (status, body, code, reason) => {
  cdp.intercept = () => ({ status, body });
  expect(await send()).toMatchObject({
    kind: 'refused',
    problem: { code, message: expect.stringContaining(reason) },
    tracking: { statusCode: status, isSuccess: false },
  });
});

test('a 200 is a delivery whatever its message, but not if it is a web page', async () => {
  cdp.intercept = () => ({ status: 200, body: { message: 'Success' } });
  expect(await send()).toMatchObject({ kind: 'judged', tracking: { isSuccess: true, message: 'Success', id: '' } });
  cdp.intercept = () => ({ status: 200, body: '<html>Sign in</html>' });
  expect(await send()).toMatchObject({
    kind: 'unknown',
    fault: { code: 'unexpected_reply' },
    tracking: { statusCode: 200, isSuccess: false },
  });
});

test.each(['hang', 'reset'])('a %s leaves the row in doubt, and is tracked', async (connection) => {
  cdp.intercept = () => ({ connection });
  expect(await send({ timeout: '1s' })).toMatchObject({
    kind: 'unknown',
    fault: { code: 'no_answer' },
    tracking: { statusCode: null, isSuccess: false, message: expect.stringContaining('did not answer') },
  });
});

test('a request that never left is in no doubt, and is tracked', async () => {
  await cdp.close();
  expect(await send()).toMatchObject({ kind: 'retry', fault: { code: 'unreachable' }, tracking: { statusCode: null } });
});

test.each([429, 503])('Retry-After on a %i is kept to', async (status) => {
  cdp.intercept = () => ({ status, headers: { 'retry-after': '120' } });
  const before = Date.now();
  const { holdUntil } = await send();
  expect(holdUntil).toBeGreaterThanOrEqual(before + 120_000);
  expect(holdUntil).toBeLessThanOrEqual(Date.now() + 120_000);
});

test('requests are paced only with a rateLimit, under a key that gives no secret away', async () => {
  expect((await writerFor()).budget('')).toBeUndefined();
  const budget = (await writerFor({ rateLimit: { requests: 50, per: '2s' } })).budget('');
  expect(budget).toMatchObject({ requests: 50, perMs: 2000 });
  expect(budget.key).not.toContain(cdp.apiKey);
});

describe('check', () => {
  const check = async (connection) => (await (await connect(connection)).check(never))[0];

  test('tests the keys and the URL, and creates nothing', async () => {
    expect((await check()).result).toBe('ok');
    expect(await check({ passKey: 'wrong' })).toMatchObject({
      result: 'failed',
      message: expect.stringMatching(/passKey/),
    });
    expect(await check({ url: `${cdp.url}/more` })).toMatchObject({
      result: 'failed',
      message: expect.stringMatching(/`url`/),
    });
    expect(cdp.requests.map(({ body }) => body)).toEqual(['{}', '{}', '{}']);
    expect(cdp.count).toBe(0);
  });

  test.each([
    [{ status: 500 }, 'note'],
    [{ status: 429 }, 'note'],
    [{ status: 503 }, 'failed'],
    [{ status: 200, body: '<html>' }, 'failed'],
    [{ connection: 'reset' }, 'failed'],
  ])('takes %j as %s', async (interception, result) => {
    cdp.intercept = () => interception;
    expect(await check()).toMatchObject({ result, message: expect.not.stringContaining('onDoubt') });
  });
});

describe('the stand-in', () => {
  test.each(
    [
      [EVENT],
      { ...EVENT, type: 'page' },
      { ...EVENT, eventname: undefined, eventName: 'seen' },
      { ...EVENT, identity: 7 },
      { ...EVENT, properties: [] },
      { ...EVENT, sku: 'A1' },
    ].map((event) => [event]),
  )('refuses %j', async (event) => {
    expect((await send({}, event)).tracking.statusCode).toBe(400);
    expect(cdp.count).toBe(0);
  });

  test('can need the identifier in the properties, and can count without keeping', async () => {
    await cdp.close();
    cdp = await startHclCdp({ identifierInProperties: true, countOnly: true });
    expect((await send()).kind).toBe('refused');
    expect((await send({}, { ...EVENT, properties: { identity: 'u1' } })).kind).toBe('judged');
    expect(cdp).toMatchObject({ count: 1, events: [], requests: [] });
  });
});
