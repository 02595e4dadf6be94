import { describe, expect, test } from 'vitest';
import { hclCdp } from '../../src/destinations/hcl-cdp/index.ts';
import { encode, faultOf, json, number, outcome } from '../braze/encode.ts';

const TARGET = { userIdField: 'user_id', eventNameField: 'event', primaryIdentifier: 'identity' };
const ROW = { user_id: 'u1', event: 'seen' };
const encoderFor = (target = {}) => hclCdp.encoder(structuredClone(hclCdp.target.parse({ ...TARGET, ...target })));

describe('a row', () => {
  test('becomes one event, with every other cell as an exact property', () => {
    const row = {
      zip: '01220',
      ' USER_ID ': number('9007199254740993'),
      Event: 'Cart "Add"',
      ' Total ': number('123456789012345678901234567.10'),
      at: { kind: 'timestamp', text: '1969-12-31T23:59:59.123456789Z' },
      cart: json('{"ids":[9007199254740993]}'),
      paid: false,
      blank: '',
      stated: null,
      absent: undefined,
    };
    expect(encode(encoderFor(), row).body).toBe(
      '{"type":"track","eventname":"Cart \\"Add\\"","identity":"9007199254740993","properties":{"zip":"01220","Total":123456789012345678901234567.10,"at":"1969-12-31T23:59:59.123456789Z","cart":{"ids":[9007199254740993]},"paid":false,"blank":"","stated":null}}',
    );
  });

  test('cannot change the envelope, whatever its columns are called', () => {
    const names = ['__proto__', 'constructor', 'type', 'eventname', 'identity', 'properties', '"},"identity":"x'];
    const properties = Object.fromEntries(names.map((name) => [name, 'data']));
    const { properties: sent, ...envelope } = outcome(encoderFor(), { ...ROW, ...properties });
    expect(envelope).toEqual({ type: 'track', eventname: 'seen', identity: 'u1' });
    expect(Object.entries(sent)).toEqual(Object.entries(properties));
  });

  test('can be an identify, with its identifier copied into the properties once', () => {
    const encoder = encoderFor({ eventType: 'identify', primaryIdentifier: 'CRM_ID', identifierInProperties: true });
    const body = '{"type":"identify","eventname":"seen","CRM_ID":"u1","properties":{"CRM_ID":"u1"}}';
    for (const CRM_ID of [undefined, '', 'u1']) expect(encode(encoder, { ...ROW, CRM_ID }).body).toBe(body);
    expect(outcome(encoder, { ...ROW, CRM_ID: 'u2' })).toBe('identifier_conflict');
  });

  test('is ordered by its user, unless any order will do', () => {
    expect(encode(encoderFor(), ROW).key).toBe('u1');
    expect(encode(encoderFor({ userOrder: 'any' }), ROW).key).toBe('');
  });

  test.each([
    [{ event: 'seen' }, 'missing_identifier', 'userIdField'],
    [{ ...ROW, user_id: ' ' }, 'missing_identifier', 'userIdField'],
    [{ ...ROW, user_id: null }, 'missing_identifier', 'userIdField'],
    [{ ...ROW, user_id: true }, 'invalid_identifier', 'userIdField'],
    [{ user_id: 'u1' }, 'missing_event_name', 'eventNameField'],
    [{ ...ROW, event: '' }, 'missing_event_name', 'eventNameField'],
    [{ ...ROW, event: json('{}') }, 'invalid_event_name', 'eventNameField'],
    [{ ...ROW, USER_ID: 'u2' }, 'duplicate_column', 'user_id'],
    [{ ...ROW, '': 'stray' }, 'unnamed_column', 'Column 3'],
  ])('%j is a reject: %s', (row, code, named) => {
    expect(encode(encoderFor(), row)).toEqual({ code, message: expect.stringContaining(named) });
  });

  test('may have an empty column without a name', () => {
    expect(outcome(encoderFor(), { ...ROW, '': '' }).properties).toEqual({});
  });
});

test.each([
  [['id', 'event'], /"user_id".*`userIdField`/],
  [['User_Id', 'name'], /"event".*`eventNameField`/],
])('the header %j fails the file and names the setting', (header, message) => {
  expect(faultOf(() => encoderFor().checkHeader(header))).toMatchObject({
    kind: 'fail',
    code: 'missing_column',
    message: expect.stringMatching(message),
  });
});

describe('settings', () => {
  const CONNECTION = { url: 'https://cdp.example.com/v3/data', apiKey: 'a', passKey: 'p' };
  const refusedKeys = (schema, value) => schema.safeParse(value).error?.issues.map(({ path }) => path.join());

  test.each([
    { url: 'https://cdp.example.com/' },
    { url: 'cdp.example.com/v3/data' },
    { url: 'http://cdp.example.com/v3/data' },
    { passKey: undefined },
    { passKey: 'two\nlines' },
    { apiKey: '' },
    { retries: -1 },
  ])('the destination refuses %j', (change) => {
    expect(refusedKeys(hclCdp.connection, { ...CONNECTION, ...change })).toEqual(Object.keys(change));
  });

  test.each([
    { userIdField: undefined },
    { eventNameField: 'USER_ID' },
    { primaryIdentifier: ' ' },
    { primaryIdentifier: 'properties' },
    { primaryIdentifier: 'eventName' },
    { eventType: 'page' },
    { batchSize: 0 },
  ])('the sync refuses %j', (change) => {
    expect(refusedKeys(hclCdp.target, { ...TARGET, ...change })).toEqual(Object.keys(change));
  });

  test('profiles load oldest file first, and events need not', () => {
    const traitsOf = (eventType) => hclCdp.traits(hclCdp.target.parse({ ...TARGET, eventType }));
    expect(traitsOf('track')).toMatchObject({ orderMatters: false, maxFiles: 1, resendWindow: 5000 });
    expect(traitsOf('identify').orderMatters).toBe(true);
  });
});
