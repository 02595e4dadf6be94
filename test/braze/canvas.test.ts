import { expect, test } from 'vitest';
import { encode, encoderFor, faultOf, number, outcome } from './encode.ts';

const TARGET = { dataType: 'canvas-triggers', canvasId: 'c' };
const encoder = encoderFor(TARGET);

test('PROPERTIES becomes the context, where it can name no other recipient', () => {
  const { body } = encode(encoder, { EXTERNAL_ID: 'u', PROPERTIES: '{"total":1.10,"external_user_id":"v"}' });
  expect(body).toBe('{"external_user_id":"u","context":{"total":1.10,"external_user_id":"v"}}');
});

test.each([
  [
    { alias_name: 'n', alias_label: 'l', properties: '{}' },
    { user_alias: { alias_name: 'n', alias_label: 'l' }, context: {} },
  ],
  [{ email: 'a@x.io', properties: '{}' }, 'missing_identifier'],
  [{ external_id: 'u', properties: '' }, 'missing_payload'],
  [{ external_id: 'u', properties: `{"a":"${'x'.repeat(51_200)}"}` }, 'value_too_large'],
])('row %#', (row, expected) => {
  expect(outcome(encoder, row)).toEqual(expected);
});

test('without PROPERTIES, the context comes from the columns if the sync says so', () => {
  expect(faultOf(() => encoder.checkHeader(['external_id', 'plan'])).message).toMatch(/PROPERTIES.*payload: columns/);
  const row = { external_id: 'u', email: 'a@x.io', Total: number('2'), note: '', updated_at: 'x' };
  expect(outcome(encoderFor({ ...TARGET, payload: 'columns' }), row).context).toEqual({ email: 'a@x.io', Total: 2 });
});
