import { expect, test } from 'vitest';
import { encoderFor, faultOf, outcome } from './encode.ts';

const encoder = encoderFor({ dataType: 'user-deletes' });
const UNSAFE = { kind: 'fail', code: 'payload_in_deletes' };

test.each([
  [{ external_id: '007', email: 'a@x.io', reason: 'asked' }, { external_ids: ['007'] }],
  [{ braze_id: 'b' }, { braze_ids: ['b'] }],
  [{ alias_name: 'n', alias_label: 'l' }, { user_aliases: [{ alias_name: 'n', alias_label: 'l' }] }],
  [{ email: 'a@x.io' }, 'missing_identifier'],
  [{ external_id: 'u', braze_id: 'b' }, 'multiple_identifiers'],
])('%j', (row, expected) => {
  expect(outcome(encoder, row)).toEqual(expected);
});

test('a PAYLOAD column or key fails the input', () => {
  expect(encoder.wants('PAYLOAD')).toBe(true);
  expect(faultOf(() => encoder.checkHeader(['external_id', ' Payload']))).toMatchObject(UNSAFE);
  expect(faultOf(() => encoder.bind(['PAYLOAD']))).toMatchObject(UNSAFE);
});

test.each([
  '{"external_id":"u","PAYLOAD":"{',
  '{"external_id":"u","payload',
  '{external_id: "u", payload: {}}',
  '{"external_id":"u","p\\u0061yload":',
])('so does the broken line %s', (raw) => {
  expect(faultOf(() => encoder.scan(undefined).checkBroken(raw))).toMatchObject(UNSAFE);
});

test('another broken line is only a reject', () => {
  expect(faultOf(() => encoder.scan(['external_id']).checkBroken('{"external_id":"payload-7'))).toBeUndefined();
});
