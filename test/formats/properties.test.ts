import { gzipSync, zstdCompressSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import * as fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { Framer } from '../../src/formats/csv/frame.ts';
import { decode } from '../../src/formats/text/decode.ts';
import { decompress } from '../../src/formats/text/decompress.ts';
import { attempt, MB, type Options, type Result, read, SEED } from './reading.ts';

const columns = ['key', 'first', 'second'];
const cell = fc.string({ unit: fc.constantFrom(...'ab1 ,;\t|"\\N\r\n{}é€😀\ufeff') });
const table = fc
  .array(fc.tuple(cell, cell), { minLength: 1, maxLength: 30 })
  .map((rows) => rows.map((cells, at) => [`k${at}`, ...cells]));
const objectsOf = (rows: string[][]) => rows.map(([key, first, second]) => ({ key, first, second }));
const linesOf = (rows: string[][], spell: (cell: string) => string) =>
  [columns, ...rows].map((cells) => cells.map(spell).join()).join('\n');
const standard = (rows: string[][], options: object) =>
  stringify([columns, ...rows], { quoted_match: /[\r\n]|^\\N$/, ...options });

const WRITERS: [string, (rows: string[][]) => string, Options?][] = [
  ['CSV', (rows) => standard(rows, {})],
  ['quoted CSV', (rows) => standard(rows, { delimiter: ';', quoted: true, record_delimiter: '\r\n' })],
  ['TSV', (rows) => standard(rows, { delimiter: '\t', record_delimiter: '\r' })],
  ['Spark CSV', (rows) => linesOf(rows, (it) => `"${it.replace(/["\\]/g, '\\$&')}"`), { csv: { escape: 'backslash' } }],
  [
    'Snowflake CSV',
    (rows) => linesOf(rows, (it) => it.replace(/[,\\\r\n]/g, '\\$&')),
    { csv: { escape: 'backslash-unquoted' } },
  ],
  [
    'JSON Lines',
    (rows) =>
      objectsOf(rows)
        .map((it) => JSON.stringify(it))
        .join('\n'),
  ],
  [
    'pretty objects',
    (rows) =>
      objectsOf(rows)
        .map((it) => JSON.stringify(it, null, 1))
        .join('\n'),
  ],
  ['a JSON array', (rows) => JSON.stringify(objectsOf(rows), null, 1)],
];

const packing = fc.constantFrom<(text: string) => Uint8Array>(
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\ufeff${text}`),
  (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  (text) => gzipSync(text),
  (text) => zstdCompressSync(text),
);
const chunkRows = fc.integer({ min: 1, max: 8 });

async function expectResumes(content: string | Uint8Array, options: Options, whole: Result, pick: number) {
  const from = whole.chunks[pick % whole.chunks.length]?.end;
  if (from === undefined) return;
  const rest = await attempt(content, { ...options, from });
  expect(rest.rows).toEqual(whole.rows.filter(({ number }) => number > from.row));
  expect(rest.broken).toEqual(whole.broken.filter(({ number }) => number > from.row));
  expect(rest.fault).toEqual(whole.fault);
}

function expectTranscribed({ chunks }: Result) {
  for (const { rows, transcript } of chunks) expect(rows.map(({ number }) => transcript.rowAt(number))).toEqual(rows);
}

test.each(WRITERS)('random rows come back from %s, from any checkpoint', async (_name, write, options = {}) => {
  const property = fc.asyncProperty(table, packing, chunkRows, fc.nat(), async (rows, pack, size, pick) => {
    const content = pack(write(rows));
    const whole = await read(content, { ...options, chunkRows: size });
    expect(whole.rows).toEqual(rows.map((cells, at) => ({ number: at + 1, columns, cells })));
    expect(whole.chunks.length).toBe(Math.ceil(rows.length / size));
    expectTranscribed(whole);
    await expectResumes(content, options, whole, pick);
  });
  await fc.assert(property, SEED);
});

test('random rows with lists come back from Parquet, from any checkpoint', async () => {
  const rowsOf = fc.array(fc.tuple(fc.option(cell), fc.option(fc.array(fc.option(cell)))), {
    minLength: 1,
    maxLength: 60,
  });
  const layout = fc.record({
    rowGroupSize: fc.integer({ min: 1, max: 40 }),
    pageSize: fc.integer({ min: 8, max: 200 }),
  });
  const text = { type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' } as const;
  const schema = [
    { name: 'root', num_children: 2 },
    { name: 'text', ...text },
    { name: 'tags', converted_type: 'LIST', repetition_type: 'OPTIONAL', num_children: 1 } as const,
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 } as const,
    { name: 'element', ...text },
  ];
  const property = fc.asyncProperty(rowsOf, layout, chunkRows, fc.nat(), async (rows, sizes, size, pick) => {
    const columnData = ['text', 'tags'].map((name, at) => ({ name, data: rows.map((row) => row[at]) }));
    const content = Buffer.from(parquetWriteBuffer({ columnData, schema, ...sizes }));
    const whole = await read(content, { chunkRows: size });
    expect(whole.cells).toEqual(rows.map(([it, tags]) => [it, tags && { kind: 'json', text: JSON.stringify(tags) }]));
    await expectResumes(content, {}, whole, pick);
  });
  await fc.assert(property, SEED);
});

test.each([
  ['a.csv', 'a,b\n', [...'x,,"" \\\r\n\n', '\\N', '\0']],
  ['a.jsonl', '{"a":1}\n', [...'{}[],"\n\n 1', '{"a":1}', '"a":']],
  ['a.json', '[{"a":1}', [...'{}[],"\n 1', '{"a":1}', '{"a":1}']],
])('in a garbled %s, rows are numbered without gaps and resume exactly', async (name, head, units) => {
  const garbled = fc.string({ unit: fc.constantFrom(...units), size: 'medium' });
  const property = fc.asyncProperty(garbled, chunkRows, fc.nat(), async (body, size, pick) => {
    const whole = await attempt(head + body, { name, chunkRows: size });
    expect(whole.fault?.kind ?? 'fail').toBe('fail');
    const numbers = [...whole.rows, ...whole.broken].map(({ number }) => number).sort((a, b) => a - b);
    expect(numbers).toEqual(numbers.map((_, at) => at + 1));
    expectTranscribed(whole);
    await expectResumes(head + body, { name }, whole, pick);
  });
  await fc.assert(property, { ...SEED, numRuns: 1500 });
});

test('a CSV row is framed alike wherever the text at hand ends', () => {
  const garbled = fc.string({ unit: fc.constantFrom(...'x,"" \\N\r\n'), maxLength: 20, size: 'max' });
  const styles = fc.constantFrom(...(['double-quote', 'backslash', 'backslash-unquoted'] as const));
  const property = fc.property(garbled, styles, (text, style) => {
    const framer = new Framer({ delimiter: ',', escape: style, nullText: '\\N' });
    for (let cut = 0; cut <= text.length; cut++) {
      const early = framer.frame(text.slice(0, cut), 0, false);
      if (early) expect(early).toEqual(framer.frame(text, 0, true));
    }
  });
  fc.assert(property, { ...SEED, numRuns: 3000 });
});

test.each([
  ['a.csv', 'a,b\r\n', (filler: string) => `${filler},0\r\n`, '"é\r\n😀""",€ \r\n"x"y,1\r\n2,z'],
  ['a.jsonl', '', (filler: string) => `{"a":"${filler}"}\n`, '{"é":"😀\\n"}\r\n{"a":\n{"a":1.5e3}'],
])('%s gives the same rows with a read boundary at every byte', async (name, head, rowOf, tail) => {
  const outcome = async (fillerLength: number) => {
    const { rows, broken } = await read(head + rowOf('f'.repeat(fillerLength)) + tail, { name });
    return [rows.slice(1), broken];
  };
  const expected = await outcome(1);
  // Text is decoded a megabyte at a time. The first row fills the first megabyte, and all but `shift` of the second.
  const second = rowOf('g'.repeat(MB));
  const before = 2 * MB - Buffer.byteLength(head + second + rowOf(''));
  for (let shift = 0; shift <= Buffer.byteLength(tail); shift++) {
    const { rows, broken } = await read(head + rowOf('f'.repeat(before - shift)) + second + tail, { name });
    const renumber = <T extends { number: number }>(row: T) => ({ ...row, number: row.number - 1 });
    expect([rows.slice(2).map(renumber), broken.map(renumber)]).toEqual(expected);
  }
});

async function* cut(bytes: Uint8Array, lengths: number[]) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const length = lengths[turn % lengths.length] ?? 1;
    yield bytes.subarray(at, at + length);
    at += length;
  }
}

test('bytes cut at random places give the same text', async () => {
  const parts = fc.array(fc.oneof(fc.string({ unit: 'grapheme' }), fc.constant('x'.repeat(300_000))), {
    minLength: 1,
    maxLength: 3,
  });
  const lengths = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  const codec = fc.constantFrom(['gzip', gzipSync] as const, ['zstd', zstdCompressSync] as const);
  const encodings = fc.constantFrom<BufferEncoding>('utf-8', 'utf-16le');
  const property = fc.asyncProperty(parts, lengths, codec, encodings, async (texts, sizes, [name, pack], encoding) => {
    const packed = Buffer.concat(texts.map((text) => pack(Buffer.from(text, encoding))));
    const unpacked = Buffer.concat(await Array.fromAsync(decompress(cut(packed, sizes), name, 10 * MB)));
    expect(unpacked.equals(Buffer.from(texts.join(''), encoding))).toBe(true);
    const short = texts.filter((text) => text.length < 1000).join(', ');
    expect((await Array.fromAsync(decode(cut(Buffer.from(short, encoding), sizes), encoding))).join('')).toBe(short);
  });
  await fc.assert(property, SEED);
});
