import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonObjectOf, jsonOf } from '../../src/rows/value.ts';
import { encoderFor, json, number } from './encode.ts';

const text = fc.string({ unit: fc.constantFrom(...'a"\\\n\u007f é😀', '\ud800', '\udc00'), minLength: 1 });
const cell = fc.oneof(
  text.filter((it) => it.trim() !== ''),
  fc.constantFrom('x'.repeat(256), true, false, number('1e400'), number('-0.10'), {
    kind: 'timestamp',
    text: '2026-01-01',
  }),
  fc.constantFrom('{"a":null}', '{"a b":1}', '[1,{"$time":"soon"}]', '{"add":["x"]}').map(json),
);
const columns = fc.uniqueArray(fc.tuple(fc.constantFrom('a', 'b', '7', '__proto__', '$c', 'event_name'), cell), {
  selector: ([name]) => name,
  minLength: 1,
});

test('text is spelt as JSON.stringify spells it', () => {
  fc.assert(
    fc.property(text, (it) => jsonOf(it) === JSON.stringify(it)),
    { seed: 1 },
  );
});

test.each([
  ['attributes', {}, (object) => object],
  ['events', { name: 'e', time: '2026-01-01' }, (object) => `{"name":"e","time":"2026-01-01","properties":${object}}`],
])('%s from columns are judged and sent as the same payload is', (dataType, own, payloadOf) => {
  const [fromColumns, fromPayload] = [encoderFor({ dataType, payload: 'columns' }), encoderFor({ dataType })];
  const property = fc.property(columns, (members) => {
    const [names, cells] = [members.map(([name]) => name), members.map(([, value]) => value)];
    expect(
      fromColumns.bind(['external_id', ...Object.keys(own), ...names])(['u', ...Object.values(own), ...cells]),
    ).toEqual(fromPayload.bind(['external_id', 'payload'])(['u', payloadOf(jsonObjectOf(names, cells))]));
  });
  fc.assert(property, { seed: 2, numRuns: 1000 });
});

test('a row over 1 MB is refused without a look into its cells', () => {
  const encode = encoderFor({ dataType: 'attributes', payload: 'columns' }).bind(['external_id', 'list']);
  expect(encode(['u', json('['.repeat(2 ** 20))])).toMatchObject({ code: 'payload_too_large' });
});
