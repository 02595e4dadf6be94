import { describe, expect, test } from 'vitest';
import { encode, encoderFor, faultOf, json, number, outcome } from './encode.ts';

const EVENT = { name: 'viewed', time: '2024-04-02T14:34:08' };
const PURCHASE = { product_id: 'p', currency: 'USD', price: 1.5, time: EVENT.time };
const send = (dataType, payload, row = {}) =>
  outcome(encoderFor({ dataType }), { external_id: 'u', payload: JSON.stringify(payload), ...row });

test.each([
  ['events', { ...EVENT, app_id: 'a', properties: { price: 1, none: null, cart: [{ url: 'x'.repeat(300) }] } }],
  ['events', { ...EVENT, time: '2013-07-16T19:20:30:123+0100' }],
  ['purchases', { ...PURCHASE, quantity: 100, price: -2 }],
])('%s take what Braze allows: %#', (dataType, payload) => {
  expect(send(dataType, payload)).toEqual({ external_id: 'u', ...payload });
});

test.each([
  ['events', { time: EVENT.time }, 'invalid_event'],
  ['events', { name: 'viewed' }, 'invalid_event'],
  ['events', { ...EVENT, time: 1700000000 }, 'invalid_event'],
  ['events', { ...EVENT, time: '2026-02-30T00:00:00Z' }, 'invalid_event'],
  ['events', { ...EVENT, properties: [] }, 'invalid_event'],
  ['events', { ...EVENT, color: 'red' }, 'unknown_field'],
  ['events', { ...EVENT, ['__proto__']: 1 }, 'unknown_field'],
  ['events', { ...EVENT, external_id: 'v' }, 'identifier_conflict'],
  ['events', { ...EVENT, properties: { time: 1 } }, 'reserved_property'],
  ['events', { ...EVENT, properties: { $a: 1 } }, 'invalid_key'],
  ['events', { ...EVENT, properties: { a: 'x'.repeat(256) } }, 'value_too_large'],
  ['events', { ...EVENT, properties: { a: ['x'.repeat(102_400)] } }, 'value_too_large'],
  ['purchases', { ...PURCHASE, price: '1.5' }, 'invalid_purchase'],
  ['purchases', { ...PURCHASE, currency: '$' }, 'invalid_purchase'],
  ['purchases', { ...PURCHASE, quantity: 101 }, 'invalid_purchase'],
  ['purchases', { ...PURCHASE, properties: { price: 1 } }, 'reserved_property'],
  ['purchases', { ...PURCHASE, properties: { a: ['x'.repeat(51_200)] } }, 'value_too_large'],
])('%s refuse case %#', (dataType, payload, code) => {
  expect(send(dataType, payload)).toBe(code);
});

test('a reject names the field and what it takes', () => {
  const payload = JSON.stringify({ ...PURCHASE, quantity: 1.5 });
  const { message } = encode(encoderFor({ dataType: 'purchases' }), { external_id: 'u', payload });
  expect(message).toBe('quantity must be a whole number from 1 to 100.');
});

test('the primary identifier wins over an email', () => {
  expect(send('events', EVENT, { email: 'a@x.io' })).toEqual({ external_id: 'u', ...EVENT });
});

test('only a missing time takes UPDATED_AT', () => {
  const row = { UPDATED_AT: '2026-01-02 03:04:05.123456789 +0100' };
  expect(send('events', { name: 'a', time: null }, row).time).toBe('2026-01-02T03:04:05.123456789+01:00');
  expect(send('events', EVENT, row).time).toBe(EVENT.time);
});

describe('payload: columns', () => {
  const events = encoderFor({ dataType: 'events', payload: 'columns' });
  const purchases = encoderFor({ dataType: 'purchases', payload: 'columns' });

  test('own fields go by name, and the rest are properties', () => {
    const row = {
      EMAIL: 'a@x.io',
      PRODUCT_ID: number('7'),
      Currency: 'EUR',
      Price: '19.90',
      Quantity: '2',
      TIME: '2026-01-02 03:04:05',
    };
    expect(encode(purchases, { ...row, Color: 'red', Size: '', UPDATED_AT: 'x' }).body).toBe(
      '{"email":"a@x.io","product_id":"7","currency":"EUR","price":19.90,"quantity":2,"time":"2026-01-02T03:04:05Z","properties":{"Color":"red"}}',
    );
    expect(encode(purchases, { ...row, Price: '19,90' })).toMatchObject({
      code: 'ambiguous_number',
      message: expect.stringMatching(/price.*decimal-comma/),
    });
    expect(outcome(purchases, { ...row, TIME: '03/04/2026' })).toBe('invalid_timestamp');
  });

  test('a PROPERTIES column joins the other columns', () => {
    const row = { external_id: 'u', ...EVENT, a: '1' };
    expect(outcome(events, { ...row, properties: json('{"b":2}') }).properties).toEqual({ a: '1', b: 2 });
    expect(outcome(events, { ...row, properties: '{"a":2}' })).toBe('duplicate_column');
  });

  test('a header needs the required fields', () => {
    expect(faultOf(() => events.checkHeader(['external_id', 'name'])).message).toContain('TIME');
    expect(faultOf(() => events.checkHeader(['external_id', 'name', 'updated_at']))).toBeUndefined();
  });
});
