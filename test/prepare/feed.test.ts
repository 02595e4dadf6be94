import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyOrder } from '../../src/deliver/key-order.ts';
import { Pending } from '../../src/deliver/pending.ts';
import { braze } from '../../src/destinations/braze/index.ts';
import { formatSettings } from '../../src/formats/settings.ts';
import { bodyOf, joinBodies, textOfBody } from '../../src/prepare/bodies.ts';
import { ChunkFeed } from '../../src/prepare/feed.ts';
import { Preparation } from '../../src/prepare/preparation.ts';
import { bytesInMemory } from '../../src/rows/bytes.ts';
import { START } from '../../src/rows/input.ts';

async function feedOf(lines, chunkRows, header = 'external_id,payload') {
  const bytes = bytesInMemory(Buffer.from([header, ...lines].join('\n')));
  const encoderPlan = { target: braze.target.parse({ dataType: 'attributes' }) };
  const plan = { fields: new Map(), hashSalt: '', isReplay: false, destination: 'braze', encoderPlan };
  const preparation = await Preparation.open({ name: 'a.csv', format: formatSettings.parse({}), bytes }, plan);
  return new ChunkFeed(preparation, START, chunkRows);
}

async function drain(feed, chunks = []) {
  for (let chunk = await feed.next(0); chunk; chunk = await feed.next(0)) chunks.push(chunk);
  return chunks;
}

function recordsOf(prepared) {
  const bodies = Buffer.from(prepared.bodies.bytes);
  return prepared.rows.map((_, index) => new Pending({ prepared, bodies }, index));
}
const numbers = (length) => Array.from({ length }, (_, index) => index + 1);
const cityOf = (row) => (row % 1000 === 0 ? '東京 🌸' : 'Oslo');
const lineOf = (row) => (row % 7 === 0 ? `u${row},{` : `u${row},"{""city"":""${cityOf(row)}""}"`);

test.each([1, 999, 5000, 100_000])(
  'chunks of up to %i rows hold every row once, with its key and body',
  async (most) => {
    const rows = numbers(most === 1 ? 20 : 60_000);
    const chunks = await drain(await feedOf(rows.map(lineOf), most));
    expect(chunks.map(({ firstRow }) => firstRow)).toEqual([1, ...chunks.slice(0, -1).map(({ end }) => end.row + 1)]);
    expect(Math.max(...chunks.map(({ firstRow, end }) => end.row - firstRow + 1))).toBeLessThanOrEqual(most);
    expect(Math.max(...chunks.map(({ bodies }) => bodies.bytes.length))).toBeLessThan(1.1 * 2 ** 20);
    expect(chunks.flatMap(recordsOf).map((record) => `${record.row} ${record.key} ${textOfBody(record)}`)).toEqual(
      rows
        .filter((row) => row % 7)
        .map((row) => `${row} external_id:u${row} {"external_id":"u${row}","city":"${cityOf(row)}"}`),
    );
    expect(chunks.flatMap(({ rejects }) => rejects.map(({ row }) => row))).toEqual(rows.filter((row) => row % 7 === 0));
  },
);

test('a chunk ends by the size of its input too, since that is kept even where little of it is sent', async () => {
  const lines = numbers(300).map((row) => `u${row},{},${'x'.repeat(2 ** 14)}`);
  const chunks = await drain(await feedOf(lines, 5000, 'external_id,payload,notes'));
  expect(Math.max(...chunks.map(({ rows }) => rows.length))).toBeLessThan(70);
  expect(chunks[0].size).toBeGreaterThan(2 ** 20);
});

test('the rows before an unreadable one are given before its error', async () => {
  const chunks = [];
  const feed = await feedOf([...numbers(3000).map(lineOf), 'u,"open', 'v,{}'], 5000);
  await expect(drain(feed, chunks)).rejects.toMatchObject({ code: 'unclosed_quote' });
  expect(chunks.map(({ end }) => end.row)).toEqual([3000]);
});

test('a refused row is described after later chunks were read', async () => {
  const feed = await feedOf(numbers(9000).map(lineOf), 2000);
  await drain(feed);
  expect(await feed.describe([{ row: 3000, code: 'no', message: 'No.' }])).toMatchObject([
    { row: 3000, raw: lineOf(3000), cells: JSON.stringify({ external_id: 'u3000', payload: '{"city":"東京 🌸"}' }) },
  ]);
});

test('bodies are joined alike, whether or not they are neighbours in a chunk', async () => {
  const records = (await drain(await feedOf(numbers(1005).map(lineOf).slice(990), 5))).flatMap(recordsOf);
  const bodies = [...records, bodyOf(''), bodyOf('\ufeffé')];
  const picks = fc.oneof(fc.subarray(bodies), fc.shuffledSubarray(bodies));
  fc.assert(
    fc.property(picks, (picked) => {
      expect(joinBodies('é[', picked, ',', ']é').toString()).toBe(`é[${picked.map(textOfBody).join()}]é`);
    }),
    { seed: 1 },
  );
});

test('records of one key follow each other, among more keys than the order has buckets', async () => {
  const users = 40_000;
  const lines = [...numbers(users), ...numbers(users)].map((user) => `u${user},{}`);
  const records = (await drain(await feedOf(lines, 5000))).flatMap(recordsOf);
  const order = new KeyOrder();
  const rowsOf = (some) => some.map(({ row }) => row);
  const sent = [];
  for (let free = order.add(records); free.length > 0; free = order.release(free)) sent.push(rowsOf(free));
  expect(sent).toEqual([rowsOf(records.slice(0, users)), rowsOf(records.slice(users))]);
  expect(order.add(records.slice(users))).toHaveLength(users);
});
