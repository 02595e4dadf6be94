import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { encode, encoderFor, faultOf, json, number, outcome } from './encode.ts';

const encoder = encoderFor({ dataType: 'attributes' });
const ALIAS = { alias_name: 'n', alias_label: 'l' };
const withPayload = (payload) => outcome(encoder, { external_id: 'u', payload: JSON.stringify(payload) });

describe('identifiers', () => {
  test.each([
    [{ ' External_ID ': '007' }, { external_id: '007' }],
    [{ external_id: number('9007199254740993') }, { external_id: '9007199254740993' }],
    [{ external_id: 'a","braze_id":"b' }, { external_id: 'a","braze_id":"b' }],
    [
      { external_id: '', ...ALIAS },
      { user_alias: ALIAS, _update_existing_only: false },
    ],
    [
      { external_id: null, braze_id: 'b' },
      { braze_id: 'b', _update_existing_only: true },
    ],
    [{ phone: '+15551230000' }, { phone: '+15551230000' }],
    [
      { phone: '+1555', email: ' A@x.io' },
      { email: 'A@x.io', phone: '+1555' },
    ],
    [
      { external_id: 'u', email: 'a@x.io', phone: '' },
      { external_id: 'u', email: 'a@x.io' },
    ],
    [{ external_id: 'u', alias_name: '', alias_label: 'l' }, { external_id: 'u' }],
    [{ external_id: ' ' }, 'missing_identifier'],
    [{ external_id: 'u', braze_id: 'b' }, 'multiple_identifiers'],
    [{ external_id: 'u', ...ALIAS }, 'multiple_identifiers'],
    [{ alias_name: 'n', email: 'a@x.io' }, 'incomplete_alias'],
    [{ external_id: true }, 'invalid_identifier'],
    [{ external_id: 'é'.repeat(494) }, 'invalid_identifier'],
    [{ email: 'nobody' }, 'invalid_identifier'],
    [{ external_id: 'u', EXTERNAL_ID: 'v' }, 'duplicate_column'],
  ])('row %#', (row, expected) => {
    expect(outcome(encoder, { ...row, payload: '{ }' })).toEqual(expected);
  });

  test('one user has one order key', () => {
    const keyOf = (row) => encode(encoder, { ...row, payload: '{}' }).key;
    expect(keyOf({ email: 'A@x.io' })).toBe(keyOf({ email: 'a@X.io', phone: '1' }));
    expect(keyOf({ external_id: '1' })).not.toBe(keyOf({ braze_id: '1' }));
    expect(keyOf({ alias_name: 'a:b', alias_label: 'c' })).not.toBe(keyOf({ alias_name: 'a', alias_label: 'b:c' }));
  });

  test.each([
    [{ external_id: 'u' }, '{"external_id":"v"}'],
    [{ external_id: 'u' }, '{"\\u0065xternal_id":"v"}'],
    [{ external_id: 'u' }, '{"braze_id":"u"}'],
    [ALIAS, '{"user_alias":{"alias_name":"m","alias_label":"l"}}'],
    [{ email: 'a@x.io' }, '{"external_id":"u"}'],
    [{ email: 'a@x.io' }, '{"email":"b@x.io"}'],
    [{ email: 'a@x.io' }, '{"email":null}'],
    [{ phone: '1' }, '{"email":"b@x.io"}'],
    [{ phone: '1' }, '{"phone":"2"}'],
    [{ external_id: 'u', email: 'a@x.io' }, '{"email":"b@x.io"}'],
  ])('%j is not overridden by %s', (row, payload) => {
    expect(outcome(encoder, { ...row, payload })).toBe('identifier_conflict');
  });

  test.each([
    [
      { external_id: 'u' },
      '{"external_id":"v","external_id":"u","braze_id":null,"n":1.10}',
      '{"external_id":"u","n":1.10}',
    ],
    [{ external_id: 'u' }, '{"email":"b@x.io"}', '{"external_id":"u","email":"b@x.io"}'],
    [{ email: 'a@x.io' }, '{"email":"A@x.io","phone":"2"}', '{"email":"a@x.io","phone":"2"}'],
    [{ phone: '1' }, '{"email":null}', '{"phone":"1","email":null}'],
    [ALIAS, '{"_update_existing_only":true}', `{"user_alias":${JSON.stringify(ALIAS)},"_update_existing_only":true}`],
  ])('%j agrees with %s', (row, payload, body) => {
    expect(encode(encoder, { ...row, payload }).body).toBe(body);
  });

  test('a payload cannot defeat updateExistingOnly', () => {
    const strict = encoderFor({ dataType: 'attributes', updateExistingOnly: true });
    const { body } = encode(strict, { external_id: 'u', payload: '{"_update_existing_only":false,"__proto__":1e400}' });
    expect(body).toBe('{"external_id":"u","_update_existing_only":true,"__proto__":1e400}');
    expect(outcome(strict, { ...ALIAS, payload: '{}' })._update_existing_only).toBe(true);
    expect(outcome(strict, { ...ALIAS, payload: '{"push_token_import":true}' })).toBe('invalid_attribute');
  });
});

describe('payloads', () => {
  test('the text arrives untouched', () => {
    const members = '"a": 1e400, "b": 9007199254740993, "c": 1.10, "d": null, "__proto__": {"x": ""}';
    for (const payload of [` {${members}}\n`, json(`{${members}}`)]) {
      expect(encode(encoder, { external_id: 'u', payload }).body).toBe(`{"external_id":"u",${members}}`);
    }
  });

  test('a payload over several lines is shown on one', () => {
    const record = encode(encoder, { external_id: 'u', payload: '{\r\n  "a": "x\\n y",\n  "b": 1\n}' });
    expect(encoder.show(record)).toBe('{"external_id":"u","a": "x\\n y","b": 1}');
  });

  test.each([
    ['', 'missing_payload'],
    [null, 'missing_payload'],
    ['{"a":1},{"external_id":"v"}', 'invalid_payload'],
    ['[1]', 'invalid_payload'],
    ['"{}"', 'invalid_payload'],
    ['{"a":"\ud83d"}', 'invalid_payload'],
    [`{"a":"${'é'.repeat(524_288)}"}`, 'payload_too_large'],
    [`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, 'payload_too_deep'],
  ])('bad payload %#', (payload, code) => {
    expect(outcome(encoder, { external_id: 'u', payload })).toBe(code);
  });

  const many = (count) => Array.from({ length: count }, (_, index) => `k${index}`);
  const attributes = (count) => Object.fromEntries(many(count).map((key) => [key, 1]));

  test.each([
    [attributes(251), 'too_many_attributes'],
    [{ a: 'x'.repeat(256) }, 'value_too_large'],
    [{ a: { b: ['x'.repeat(256)] } }, 'value_too_large'],
    [{ a: many(501) }, 'value_too_large'],
    [{ a: { add: many(501) } }, 'value_too_large'],
    [{ a: attributes(12_000) }, 'value_too_large'],
    [{ a: [{ b: null }] }, 'nested_null'],
    [{ a: { 'b c': 1 } }, 'invalid_key'],
    [{ a: { $b: 1 } }, 'invalid_key'],
    [{ '': 1 }, 'invalid_key'],
    [{ a: { b: { $time: '2026-02-30' } } }, 'invalid_timestamp'],
    [{ email_subscribe: 'yes' }, 'invalid_attribute'],
    [{ subscription_groups: [{ subscription_group_id: 'g' }] }, 'invalid_attribute'],
  ])('what Braze would cut or drop is refused: %#', (payload, code) => {
    expect(withPayload(payload)).toBe(code);
  });

  test.each([
    { ...attributes(250), _merge_objects: true },
    { 'a b.c': '😀'.repeat(255), list: [...many(500), 'k0'], objects: many(501).map((id) => ({ id })) },
    { n: { inc: 1 }, tags: { add: ['a'], remove: ['b'] }, dates: { born: { $time: '04/30/1980' } } },
    {
      _merge_objects: 'true',
      pets: { $update: [{ $identifier_key: 'id', $identifier_value: 1, $new_object: { a: 1 } }] },
    },
    { push_tokens: [{ app_id: 'a', token: 't'.repeat(400) }], push_token_import: false },
  ])('what Braze allows passes: %#', (payload) => {
    expect(withPayload(payload)).toEqual({ external_id: 'u', ...payload });
  });

  test("any object gives a reject, or the same object under the row's user", () => {
    const key = fc.oneof(fc.constantFrom('external_id', '__proto__', 'email', '_merge_objects'), fc.string());
    const property = fc.property(
      fc.dictionary(key, fc.jsonValue({ maxDepth: 2 })),
      fc.constantFrom(0, 2),
      (object, indent) => {
        const payload = JSON.stringify(object, null, indent);
        const result = outcome(encoder, { external_id: 'u', payload });
        if (typeof result === 'string') expect(result).toMatch(/^[a-z_]+$/);
        else expect(result).toEqual({ ...JSON.parse(payload), external_id: 'u' });
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('headers', () => {
  test('a missing PAYLOAD points to payload: columns, and quotes no cell', () => {
    const fault = faultOf(() => encoder.checkHeader(['external_id', 'ann@example.com']));
    expect(fault).toMatchObject({
      kind: 'fail',
      code: 'missing_column',
      message: expect.stringContaining('`payload: columns`'),
    });
    expect(fault.message).not.toContain('ann@');
    expect(encode(encoder, { external_id: 'u' }).message).toContain('`payload: columns`');
  });

  test('an identifier is required, and half an alias is none', () => {
    expect(faultOf(() => encoder.checkHeader(['alias_name', 'payload']))).toMatchObject({ code: 'missing_column' });
    expect(faultOf(() => encoder.checkHeader(['Phone', ' PAYLOAD']))).toBeUndefined();
  });

  test('only the needed columns are wanted', () => {
    expect(['EMAIL', 'Payload', 'notes', 'UPDATED_AT'].filter(encoder.wants)).toEqual(['EMAIL', 'Payload']);
  });
});

describe('payload: columns', () => {
  const keep = encoderFor({ dataType: 'attributes', payload: 'columns' });
  const unset = encoderFor({ dataType: 'attributes', payload: 'columns', empty: 'unset' });

  test("Braze's fields match in any case, and other cells keep their names and types", () => {
    const row = {
      EXTERNAL_ID: 'u',
      Email: 'a@x.io',
      EMAIL_SUBSCRIBE: 'Opted_In',
      Email_Open_Tracking_Disabled: 'TRUE',
      DOB: { kind: 'timestamp', text: '1980-12-21T00:00:00Z' },
      CURRENT_LOCATION: '{"longitude":1.50,"latitude":2}',
      ' Zip ': '01220',
      Spend: number('1.10'),
      UPDATED_AT: '2026-01-01',
      ['__proto__']: 'p',
    };
    expect(encode(keep, row).body).toBe(
      '{"external_id":"u","email":"a@x.io","email_subscribe":"opted_in","email_open_tracking_disabled":true,' +
        '"dob":"1980-12-21","current_location":{"longitude":1.50,"latitude":2},"Zip":"01220","Spend":1.10,"__proto__":"p"}',
    );
  });

  test('an empty cell unsets only when asked, and an absent one never', () => {
    const row = { external_id: 'u', phone: '', a: '', b: null, c: undefined, email_subscribe: '', '': '' };
    expect(outcome(keep, row)).toEqual({ external_id: 'u' });
    expect(outcome(unset, row)).toEqual({ external_id: 'u', phone: null, a: null, b: null });
    expect(outcome(unset, { external_id: '', email: '', phone: '1' })).toEqual({ phone: '1' });
  });

  test('the same rules apply', () => {
    expect(outcome(keep, { external_id: 'u', a: json('{"b":null}') })).toBe('nested_null');
    expect(outcome(keep, { external_id: 'u', email_click_tracking_disabled: 'maybe' })).toBe('invalid_boolean');
    expect(outcome(keep, { external_id: 'u', '': 'x' })).toBe('unnamed_column');
  });

  test('a PAYLOAD column does not become an attribute', () => {
    expect(faultOf(() => keep.checkHeader(['external_id', 'PAYLOAD']))).toMatchObject({ code: 'unexpected_payload' });
    expect(outcome(keep, { external_id: 'u', payload: '{}' })).toBe('unexpected_payload');
  });
});
