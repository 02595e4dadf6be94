import { expect, test } from 'vitest';
import { azureSelection } from '../../src/sources/azure-blob/config.ts';
import { readEvents } from '../../src/sources/azure-blob/events.ts';
import { nameFilter } from '../../src/sources/azure-blob/names.ts';
import { rivalry } from '../../src/sources/place.ts';

const filter = (settings) => nameFilter(azureSelection.parse(settings));
const scope = { account: 'acme', container: 'in', filter: filter({ folder: 'u' }) };
const EVENT = {
  topic: '/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/Acme',
  eventType: 'Microsoft.Storage.BlobCreated',
  eventTime: '2026-03-01T09:00:00.1234567Z',
  subject: '/blobServices/default/containers/in/blobs/u/blobs/a%20#.csv',
  data: { api: 'PutBlob', eTag: '"0x8D"', url: 'https://elsewhere.example/in/u/blobs/a%20' },
};
const read = (changes) => readEvents(JSON.stringify({ ...EVENT, ...changes }), scope);

test('the name comes from the subject, undecoded, and the ETag loses its quotes', () => {
  expect(read({})).toEqual([
    { name: 'u/blobs/a%20#.csv', etag: '0x8D', modifiedAt: Date.parse('2026-03-01T09:00:00.123Z') },
  ]);
});

test('each event of an array is judged by itself', () => {
  const body = btoa(JSON.stringify([{ ...EVENT, data: { api: 'SftpCreate', eTag: '1' } }, EVENT]));
  expect(readEvents(body, scope)).toEqual(['placeholder', expect.objectContaining({ etag: '0x8D' })]);
});

test.each(['', 'hello', btoa('hello'), '{}', '[]', 'null', '{"subject":'])('%j is no event', (body) => {
  expect(readEvents(body, scope)).toBeUndefined();
});

test("another application's event, or a damaged one, is not ours to delete", () => {
  expect(read({ eventType: 'Contoso.OrderPlaced' })).toBeUndefined();
  expect(read({ data: {} })).toBeUndefined();
  expect(read({ subject: 'a.csv' })).toBeUndefined();
});

test.each([
  [{ folder: '/u/' }, 'u/a.csv', undefined],
  [{ folder: 'u' }, 'u-old/a.csv', 'other_folder'],
  [{ folder: '_raw' }, '_raw/a.csv', undefined],
  [{}, 'day=1/', 'placeholder'],
  [{}, 'a/.part-0.crc', 'marker'],
  [{}, 'a.csv.FILEPART', 'marker'],
  [{ pattern: 'orders_*.csv' }, '2026/orders_1.csv', undefined],
  [{ pattern: 'orders_*.csv' }, 'backorders_1.csv', 'other_pattern'],
  [{ pattern: 'orders_?.csv' }, 'orders_1xcsv', 'other_pattern'],
  [{ pattern: '*/a.csv' }, 'x/y/a.csv', 'other_pattern'],
  [{ pattern: '**/a (1).csv' }, 'a (1).csv', undefined],
])('with %j, %s is ignored as: %s', (settings, name, reason) => {
  expect(filter(settings)(name)).toBe(reason);
});

test('folders clash only for two event syncs on one container, and only by whole names', () => {
  const place = (folder, queue, container = 'acme/in') => ({ container, folder, queue });
  expect(rivalry(place('', 'a'), place('u/', 'b'))).toContain('overlap');
  expect(rivalry(place('u/', 'a'), place('u-old/', 'b'))).toBeUndefined();
  expect(rivalry(place('u/', 'a'), place('u/', ''))).toBeUndefined();
  expect(rivalry(place('u/', 'a'), place('u/', 'b', 'acme/out'))).toBeUndefined();
});
