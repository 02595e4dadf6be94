import { randomBytes } from 'node:crypto';
import { constants, gzipSync, zstdCompressSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { openFile } from '../../src/formats/open.ts';
import { formatSettings } from '../../src/formats/settings.ts';
import { START } from '../../src/rows/input.ts';
import { attempt, bytesOf, MB, type Options, read, refusal } from './reading.ts';

const CSV = 'a,b\nx,y\n';
const JSONL = '{"a":"x","b":"y"}\n';
const parquetOf = (a: string[], b: string[]) =>
  Buffer.from(
    parquetWriteBuffer({
      columnData: [
        { name: 'a', data: a },
        { name: 'b', data: b },
      ],
      rowGroupSize: 1000,
    }),
  );
const PARQUET = parquetOf(['x'], ['y']);
const latin1 = (text: string) => Buffer.from(text, 'latin1');
const noise = Array.from({ length: 40_000 }, () => randomBytes(750).toString('base64'));
const LARGE = `a,b\n${noise.map((text, at) => `${at},${text}\n`).join('')}`;

describe('format', () => {
  test.each<[string, string | Uint8Array, Options?]>([
    ['a.CSV', CSV],
    ['a', CSV],
    ['a.txt', JSONL],
    ['a.ndjson', JSONL],
    ['a.csv.gz', gzipSync(CSV)],
    ['a.csv.gz', CSV],
    ['a.csv', gzipSync(CSV)],
    ['data_0_0_0', gzipSync(JSONL)],
    ['a.jsonl.zst', zstdCompressSync(JSONL)],
    ['a.json', CSV, { format: 'csv' }],
    ['a.xls', CSV, { format: 'csv' }],
    ['a.csv', JSONL, { format: 'jsonl' }],
    ['a.snappy.parquet', PARQUET],
    ['a.parquet.snappy', PARQUET],
    ['a', PARQUET],
  ])('%s (%#) is read with one request', async (name, content, options) => {
    const bytes = bytesOf(content);
    expect((await read(bytes, { name, ...options })).cells).toEqual([['x', 'y']]);
    expect(bytes.reads).toEqual([[0, bytes.size]]);
  });

  test.each(['PAR1', 'PARENT', 'ORCID', 'Obj', 'BZh9', 'PK'])('the header %s is no signature', async (column) => {
    expect((await read(`${column},b\nx,y\n`)).header).toEqual([column, 'b']);
  });

  test.each([
    ['a.xlsx', 'x', 'xlsx.*CSV UTF-8'],
    ['a.csv', `PK\x03\x04${'\0'.repeat(26)}[Content_Types].xml`, 'xlsx'],
    ['a.csv', '\xd0\xcf\x11\xe0', 'xls'],
    ['a', 'PK\x03\x04\0\0', 'zip'],
    ['a', 'Obj\x01', 'Avro'],
    ['a', 'ORC\x11\0\0', 'ORC'],
    ['a', '<?xml version="1.0"?>', 'XML'],
    ['a', '%PDF-1.7', 'PDF'],
    ['a.csv', 'BZh91AY&SY', 'bz2'],
    ['a.csv.snappy', '\0\0\x01', 'snappy'],
    ['a.tar.gz', gzipSync('x').toString('latin1'), 'tar'],
    ['a.gz', gzipSync(gzipSync(CSV)).toString('latin1'), 'twice'],
    ['a.parquet.gz', gzipSync(PARQUET).toString('latin1'), 'Parquet inside gzip'],
  ])('%s (%#) is refused by its name', async (name, content, mention) => {
    expect((await attempt(latin1(content), { name })).fault).toMatchObject(refusal('unsupported_format', mention));
  });

  test.each<[string | Uint8Array, Options]>([
    [JSONL, { name: 'a.csv' }],
    [CSV, { name: 'a.parquet' }],
    [PARQUET, { format: 'csv' }],
  ])('content against the name or setting (%#)', async (content, options) => {
    expect((await attempt(content, options)).fault).toMatchObject(refusal('format_mismatch', '`format`'));
  });

  test.each<[string, string | Uint8Array]>([
    ['a.csv', ''],
    ['a.parquet', ''],
    ['a.csv', '\ufeff\r\n'],
    ['a.csv', 'a,b\n'],
    ['a.json', '[ ]'],
    ['a.csv.gz', gzipSync('')],
    ['a.zst', zstdCompressSync('')],
  ])('%s (%#) has no rows', async (name, content) => {
    expect((await read(content, { name })).chunks).toEqual([]);
  });
});

describe.each([
  ['gzip', (text: string) => gzipSync(text, { level: 1 })],
  ['zstd', (text: string) => zstdCompressSync(text)],
  ['zstd with checksums', (text: string) => zstdCompressSync(text, { params: { [constants.ZSTD_c_checksumFlag]: 1 } })],
])('%s', (_name, pack) => {
  const first = pack('a,b\n1,x\n2,');
  const joined = Buffer.concat([first, pack(''), pack('y\n3,z\n')]);

  test('joined parts give all rows', async () => {
    expect((await read(joined)).cells).toEqual([
      ['1', 'x'],
      ['2', 'y'],
      ['3', 'z'],
    ]);
  });

  test('a cut at any byte inside a part fails, and gives no half row', async () => {
    for (let cut = 4; cut < joined.length; cut++) {
      if (cut === first.length || cut === first.length + pack('').length) continue;
      const { fault, cells } = await attempt(joined.subarray(0, cut));
      expect(fault, `cut at ${cut}`).toMatchObject(refusal('corrupt_compression'));
      expect(cells).toEqual(
        [
          ['1', 'x'],
          ['2', 'y'],
          ['3', 'z'],
        ].slice(0, cells.length),
      );
    }
  });

  test('a large file cut short gives the rows before the cut', async () => {
    const packed = pack(LARGE);
    const { fault, rows } = await attempt(packed.subarray(0, packed.length / 2));
    expect(fault).toMatchObject(refusal('corrupt_compression'));
    expect(rows.length).toBeGreaterThan(9800);
  });

  test.each([['junk'], ['\0\0\0\0more rows']])('%j after the end fails', async (tail) => {
    expect((await attempt(Buffer.concat([joined, latin1(tail)]))).fault).toMatchObject(refusal('corrupt_compression'));
  });

  test('the size limit counts after decompression', async () => {
    const { fault } = await attempt(pack(`a\n${'x\n'.repeat(MB)}`), { maxFileSize: '64KB' });
    expect(fault).toMatchObject(refusal('file_too_large', 'decompressed.*maxFileSize'));
  });
});

test('zero padding after gzip and a skippable zstd frame are harmless', async () => {
  expect((await read(Buffer.concat([gzipSync(CSV), Buffer.alloc(100)]))).cells).toEqual([['x', 'y']]);
  expect((await read(Buffer.concat([latin1('P*M\x18\x02\0\0\0ab'), zstdCompressSync(CSV)]))).cells).toEqual([
    ['x', 'y'],
  ]);
});

describe.each([
  ['CSV', Buffer.from(LARGE)],
  ['JSON Lines', Buffer.from(noise.map((b, at) => `{"a":"${at}","b":"${b}"}\n`).join(''))],
  ['gzip', gzipSync(LARGE, { level: 1 })],
  ['zstd', zstdCompressSync(LARGE)],
  [
    'Parquet',
    parquetOf(
      noise.map((_, at) => String(at)),
      noise,
    ),
  ],
])('a large file of %s', (name, content) => {
  test('takes few requests, and gives small chunks', async () => {
    const bytes = bytesOf(content);
    const { cells, chunks } = await read(bytes, { chunkRows: 100_000 });
    expect(cells.every(([a, b], at) => a === String(at) && b === noise[at])).toBe(true);
    expect(cells.length).toBe(noise.length);
    expect(bytes.reads.length).toBeLessThanOrEqual(8);
    expect(Math.max(...chunks.map(({ rows }) => rows.length))).toBeLessThan(40);
  });

  test('resumes near its end', async () => {
    const from = (await read(content)).chunks.at(-2)?.end ?? START;
    const bytes = bytesOf(content);
    const { rows } = await read(bytes, { from });
    expect(rows.map((row) => row.cells[0])).toEqual(noise.map((_, at) => String(at)).slice(from.row));
    if (name !== 'gzip' && name !== 'zstd') expect(bytes.reads.length).toBeLessThanOrEqual(3);
  });

  test.each([0, 1, 2, 3])('passes on the error of read %i unchanged', async (failing) => {
    const error = new Error('connection reset');
    const bytes = bytesOf(content);
    let count = 0;
    const read = (offset: number, length: number) =>
      count++ >= failing ? Promise.reject(error) : bytes.read(offset, length);
    expect((await attempt({ size: bytes.size, read })).fault).toBe(error);
  });

  test('reads no further once its loop is left', async () => {
    const bytes = bytesOf(content);
    const input = await openFile(bytes, 'a', formatSettings.parse({}));
    for await (const _ of input.chunks(START, { chunkRows: 10, wants: () => true })) break;
    const reads = bytes.reads.length;
    expect((await read(content)).rows.length).toBe(noise.length);
    expect(bytes.reads.length).toBe(reads);
    expect(reads).toBeLessThanOrEqual(4);
  });
});

describe('limits', () => {
  test('a file past the limit is not read at all', async () => {
    const { fault } = await attempt({ size: 10 * 2 ** 30 + 1, read: () => Promise.reject(new Error('read')) });
    expect(fault).toMatchObject(refusal('file_too_large', 'maxFileSize'));
  });

  test.each([
    ['quoted CSV', (cell: string) => `a,b\n1,x\n2,"${cell.replaceAll('xx', '""')}"\n`],
    ['unquoted CSV', (cell: string) => `a,b\n1,x\n2,${cell}\n`],
    ['JSON', (cell: string) => `{"a":1}\n{"a":"${cell}"}\n`],
    ['Parquet', (cell: string) => parquetOf(['1', '2'], ['x', cell])],
  ])('a row of %s may have 16 MB', async (_name, fileOf) => {
    expect((await read(fileOf('x'.repeat(16 * MB - 20)))).rows.length).toBe(2);
    const { rows, fault } = await attempt(fileOf('x'.repeat(16 * MB + 2)));
    expect([rows.length, fault]).toMatchObject([1, refusal('row_too_large', 'Row 2')]);
  });

  test.each(['x', 'x '])('an endless row of %j is refused long before the file ends', async (unit) => {
    let furthest = 0;
    const read = async (offset: number, length: number) => {
      furthest = Math.max(furthest, offset);
      const range = Buffer.alloc(length, unit);
      if (offset === 0) range.write('a,b\n');
      return range;
    };
    expect((await attempt({ size: 2 ** 32, read })).fault).toMatchObject(refusal('row_too_large', 'Row 1'));
    expect(furthest).toBeLessThan(100 * MB);
  });

  test('a header may have 10,000 columns', async () => {
    const header = (length: number) => Array.from({ length }, (_, at) => `c${at}`).join();
    expect((await read(header(10_000))).header?.length).toBe(10_000);
    expect((await attempt(header(10_001))).fault).toMatchObject(refusal('too_many_columns'));
  });
});

test('settings are plain data that parse again to themselves', () => {
  const settings = formatSettings.parse({ maxFileSize: '1.5 gb', csv: { delimiter: '\\t' } });
  expect(settings).toEqual({ maxFileSize: 1.5 * 2 ** 30, csv: { delimiter: '\t' } });
  expect(formatSettings.parse(structuredClone(settings))).toEqual(settings);
});

test.each([
  { format: 'xlsx' },
  { encoding: 'klingon' },
  { maxFileSize: 'large' },
  { csv: { delimiter: '"' } },
  { csv: { header: false } },
  { csv: { columns: ['a'] } },
  { csv: { separator: ';' } },
])('the settings %j are refused', (settings) => {
  expect(formatSettings.safeParse(settings).success).toBe(false);
});
