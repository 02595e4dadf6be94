import { expect, test } from 'vitest';
import { encode, encoderFor, faultOf, number, outcome } from './encode.ts';

const TYPES = {
  id: 'string',
  Name: 'string',
  price: 'number',
  sale: 'boolean',
  at: 'time',
  tags: 'array',
  spec: 'object',
  place: 'geo',
};
const FIELDS = Object.entries(TYPES).map(([name, type]) => ({ name, type }));
const TARGET = { dataType: 'catalog', catalog: 'shop' };
const encoder = encoderFor(TARGET, FIELDS);

test.each([
  [['TRUE', 'True', '1', 'yes', true, number('1')], { id: '1', deleted: true }],
  [['FALSE', '0', '', null, undefined, false], { id: '1', price: 2 }],
  [['x', '2', 'deleted', '2026-01-01', number('-1')], 'invalid_deleted'],
])('DELETED as %j', (values, expected) => {
  for (const DELETED of values)
    expect(outcome(encoder, { ID: '1', PAYLOAD: '{"price":2}', DELETED })).toEqual(expected);
});

test('deletes are batched apart, ordered with their item, and counted', () => {
  const put = encode(encoder, { id: number('1'), payload: '{}' });
  const remove = encode(encoder, { id: '1', payload: '', deleted: 'true' });
  expect(remove).toMatchObject({ key: put.key, body: '{"id":"1"}' });
  expect(remove.group).not.toBe(put.group);
  expect([put, remove].map(encoder.scan(undefined).deletes)).toEqual([false, true]);
  expect(encoder.scan(['ID', 'PAYLOAD', 'Deleted'])).toBeDefined();
  expect(encoder.scan(['ID', 'PAYLOAD'])).toBeUndefined();
});

test.each([
  ['', {}, 'missing_identifier'],
  ['a b', {}, 'invalid_identifier'],
  ['1', { id: '2' }, 'identifier_conflict'],
  ['1', { name: 'x' }, 'unknown_field'],
  ['1', { price: 'N/A' }, 'invalid_field'],
  ['1', { at: 'soon' }, 'invalid_field'],
  ['1', { tags: Array(101).fill('a') }, 'invalid_field'],
  ['1', { place: [40, -100] }, 'invalid_field'],
  ['1', { Name: 'x'.repeat(5001) }, 'value_too_large'],
  ['1', { spec: { a: [{ 'b.c': 1 }] } }, 'invalid_key'],
  ['1', { id: 1, Name: null, at: 1700000000 }, { id: '1', Name: null, at: 1700000000 }],
])('item %#', (id, payload, expected) => {
  expect(outcome(encoder, { id, payload: JSON.stringify(payload) })).toEqual(expected);
});

test("without the catalog's fields, what holds for every catalog is checked", () => {
  const offline = encoderFor(TARGET);
  expect(outcome(offline, { id: '1', payload: '{"any":1}' })).toEqual({ id: '1', any: 1 });
  expect(outcome(offline, { id: '1', payload: '{"any":{"$a":1}}' })).toBe('invalid_key');
  expect(faultOf(() => offline.checkHeader(['sku', 'payload']))).toMatchObject({ code: 'missing_column' });
});

test("cells take the catalog's names and types", () => {
  const columns = encoderFor({ ...TARGET, payload: 'columns' }, FIELDS);
  const row = {
    ID: '007',
    NAME: number('1.10'),
    PRICE: '1.10',
    SALE: 'Y',
    AT: '1700000000',
    TAGS: '["a"]',
    SPEC: '',
    DELETED: '',
    UPDATED_AT: 'x',
  };
  expect(encode(columns, row).body).toBe(
    '{"id":"007","Name":"1.10","price":1.10,"sale":true,"at":"2023-11-14T22:13:20Z","tags":["a"]}',
  );
  expect(outcome(columns, { ...row, PRICE: 'N/A' })).toBe('invalid_number');
  expect(outcome(columns, { ...row, AT: '20260403' })).toBe('invalid_timestamp');
  expect(outcome(columns, { ...row, other: 'x' })).toBe('unknown_field');
  const edit = encoderFor({ ...TARGET, payload: 'columns', mode: 'edit', empty: 'unset' }, FIELDS);
  expect(outcome(edit, { id: '1', price: '' })).toEqual({ id: '1', price: null });
});

test("a catalog's own updated_at is data, and its own deleted never deletes", () => {
  const fields = [
    { name: 'updated_at', type: 'time' },
    { name: 'deleted', type: 'boolean' },
  ];
  const columns = encoderFor({ ...TARGET, payload: 'columns' }, fields);
  expect(columns.wants('UPDATED_AT')).toBe(true);
  expect(outcome(columns, { id: '1', UPDATED_AT: '2026-01-01' })).toEqual({ id: '1', updated_at: '2026-01-01' });
  expect(outcome(columns, { id: '1', deleted: 'true' })).toBe('invalid_deleted');
});
