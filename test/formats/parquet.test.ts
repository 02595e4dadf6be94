import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import parquetjs from 'parquetjs-lite';
import { afterAll, describe, expect, test } from 'vitest';
import { PageMemory } from '../../src/formats/parquet/page-reader.ts';
import { jsonObjectOf, textOf } from '../../src/rows/value.ts';
import { attempt, bytesOf, json, MB, NO_SAMPLES, number, read, refusal, SAMPLES, SEED, timestamp } from './reading.ts';

const NO_DUCKDB = [spawnSync('duckdb', ['--version']).status !== 0, 'duckdb is not on PATH'] as const;
const folder = mkdtempSync(join(tmpdir(), 'headgate-parquet-'));
const path = join(folder, 'a.parquet');
afterAll(() => rmSync(folder, { recursive: true }));

function duckdb(sql: string): string {
  const offline = 'set autoinstall_known_extensions = false;';
  return execFileSync('duckdb', ['-noheader', '-list', '-c', offline + sql], { encoding: 'utf8', maxBuffer: 200 * MB });
}

function written(query: string, options = ''): Buffer {
  duckdb(`copy (${query}) to '${path}' (format parquet ${options && `, ${options}`})`);
  return readFileSync(path);
}

/** One spelling for each number and time, so that two readers' JSON can be compared without rounding. */
function canonical(line: string): unknown {
  const quoted = line.replace(/"(?:[^"\\]|\\.)*"|NaN|-?Infinity/g, (it) => (it.startsWith('"') ? it : `"${it}"`));
  return JSON.parse(quoted, (_key, value, context?: { source?: string }) => {
    if (typeof value === 'number') return /^-?\d{16,}$/.test(context?.source ?? '') ? context?.source : value + 0;
    const time =
      typeof value === 'string' && /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d+))?(?:Z|\+00)?$/.exec(value);
    return time ? `${time[1]} ${time[2]}.${(time[3] ?? '').padEnd(9, '0')}` : value;
  });
}

async function expectAsDuckdb(file: string) {
  const types = duckdb(`select column_name, column_type from (describe from '${file}')`).trim().split('\n');
  const casts = types.map((line) => {
    const [name, type] = line.split('|');
    return `"${name}": ${type === 'BLOB' ? `decode("${name}")` : `"${name}"`}`;
  });
  const theirs = duckdb(`select to_json({${casts.join()}}) from '${file}'`).split('\n').filter(Boolean).map(canonical);
  const { rows } = await read(readFileSync(file));
  const ours = rows.map(({ columns, cells }) => canonical(jsonObjectOf(columns, cells)));
  // DuckDB prints a float with the digits of a double.
  for (const [name = ''] of types.map((line) => line.split('|')).filter(([, type]) => type === 'FLOAT')) {
    const narrow = name.startsWith('float16') || file.includes('float16') ? Math.f16round : Math.fround;
    for (const row of [...ours, ...theirs] as Record<string, unknown>[]) {
      if (typeof row[name] === 'number') row[name] = narrow(row[name]);
    }
  }
  expect(ours, file).toEqual(theirs);
}

describe('samples', () => {
  const samples = `${SAMPLES}parquet/`;
  const counts = () =>
    readFileSync(`${samples}rows.tsv`, 'utf8')
      .trim()
      .split('\n')
      .map((line) => line.split('\t'));
  // DuckDB cannot open the first two, and misreads the last row of the third.
  const BEYOND_DUCKDB = ['map_no_value.parquet', 'non_hadoop_lz4_compressed.parquet', 'int96_from_spark.parquet'];

  test('each has its stated rows, and resumes in the middle', async ({ skip }) => {
    skip(...NO_SAMPLES);
    for (const [name, count] of counts()) {
      const content = readFileSync(samples + name);
      const { rows } = await read(content);
      expect(rows.length, name).toBe(Number(count));
      const row = Math.floor(rows.length * 0.6);
      expect((await read(content, { from: { row, token: '' } })).rows, name).toEqual(rows.slice(row));
    }
  });

  test('every value is as DuckDB reads it', async ({ skip }) => {
    skip(...NO_SAMPLES);
    skip(...NO_DUCKDB);
    for (const [name = ''] of counts()) if (!BEYOND_DUCKDB.includes(name)) await expectAsDuckdb(samples + name);
  });

  test('INT96 from Spark, a map without values, and the old LZ4 codec', async ({ skip }) => {
    skip(...NO_SAMPLES);
    const times = await read(readFileSync(`${samples}int96_from_spark.parquet`));
    expect(times.cells.flat().map(textOf)).toEqual([
      '2024-01-01T20:34:56.123456Z',
      '2024-01-01T01:00:00Z',
      '9999-12-31T03:00:00Z',
      '2024-12-30T23:00:00Z',
      '',
      '+290000-12-30T23:00:00Z',
    ]);
    const maps = await read(readFileSync(`${samples}map_no_value.parquet`));
    const lz4 = await read(readFileSync(`${samples}non_hadoop_lz4_compressed.parquet`));
    expect(lz4.cells.map((cells) => cells.map(textOf).join())).toEqual([
      '1593604800,abc,42',
      '1593604800,def,7.7',
      '1593604801,abc,42.125',
      '1593604801,def,7.7',
    ]);
    expect(maps.cells[0]?.[1]).toEqual(json('{"1":null,"2":null,"3":null}'));
  });

  test('text, integers and booleans are as parquetjs-lite reads them, in the files that it can open', async ({
    skip,
  }) => {
    skip(...NO_SAMPLES);
    let compared = 0;
    for (const [name = '', count] of counts()) {
      // parquetjs-lite misreads this file's long dictionary, where DuckDB agrees with Headgate.
      if (name === 'alltypes_tiny_pages.parquet') continue;
      const content = readFileSync(samples + name);
      const theirs = await readWithParquetjs(content).catch(() => []);
      if (theirs.length !== Number(count) || theirs.length === 0) continue;
      const { rows } = await read(content);
      const plain = (await parquetjs.ParquetReader.openBuffer(content))
        .getSchema()
        .fieldList.filter(
          (field) =>
            field.path.length === 1 &&
            field.rLevelMax === 0 &&
            /^(BOOLEAN|INT32|INT64|BYTE_ARRAY)$/.test(field.primitiveType) &&
            field.originalType !== 'DECIMAL',
        );
      for (const { name: column } of plain) {
        const ours = rows.map(({ columns, cells }) => textOf(cells[columns.indexOf(column)]));
        expect(ours, `${name} ${column}`).toEqual(theirs.map((row) => String(row[column] ?? '')));
        compared++;
      }
    }
    expect(compared).toBeGreaterThan(10);
  });
});

async function readWithParquetjs(content: Buffer) {
  const cursor = (await parquetjs.ParquetReader.openBuffer(content)).getCursor();
  const rows = [];
  for (let row = await cursor.next(); row; row = await cursor.next()) rows.push(row);
  return rows;
}

describe('files written by DuckDB', () => {
  const CASES: [string, unknown][] = [
    ['9007199254740993::bigint', number('9007199254740993')],
    ['(-9223372036854775808)::bigint', number('-9223372036854775808')],
    ['18446744073709551615::ubigint', number('18446744073709551615')],
    ['4294967295::uinteger', number('4294967295')],
    ['-12345.67::decimal(29,2)', number('-12345.67')],
    ["'123456789012345678901234567.89'::decimal(29,2)", number('123456789012345678901234567.89')],
    ['-0.05::decimal(4,2)', number('-0.05')],
    ['1.1::float', number('1.1')],
    ['0.1::double + 0.2::double', number('0.30000000000000004')],
    ["'nan'::double", 'NaN'],
    ["'007'", '007'],
    ["'1969-12-31'::date", timestamp('1969-12-31')],
    ["'0001-01-01'::date", timestamp('0001-01-01')],
    ["'2026-03-04 05:06:07.12'::timestamp_ms", timestamp('2026-03-04T05:06:07.120')],
    ["'1969-12-31 23:59:59.999999'::timestamp", timestamp('1969-12-31T23:59:59.999999')],
    ["'1960-01-02 03:04:05.123456789'::timestamp_ns", timestamp('1960-01-02T03:04:05.123456789')],
    ["'2026-03-04 05:06:07+02'::timestamptz", timestamp('2026-03-04T03:06:07Z')],
    ["'01:02:03.000004'::time", '01:02:03.000004'],
    ["'00112233-4455-6677-8899-aabbccddeeff'::uuid", '00112233-4455-6677-8899-aabbccddeeff'],
    [`'{"n":9007199254740993}'::json`, json('{"n":9007199254740993}')],
    [`'"text"'::json`, 'text'],
    [
      `{'__proto__': 9007199254740993, '2': [1.50, null], '1': '2026-01-02'::date, 'j': '[1]'::json}`,
      json('{"__proto__":9007199254740993,"2":[1.50,null],"1":"2026-01-02","j":[1]}'),
    ],
    [`map {'__proto__': {'a': []::int[]}, 'b': null}`, json('{"__proto__":{"a":[]},"b":null}')],
    ['null::int[]', null],
  ];

  test.for(['v1', 'v2'])('every type is exact in %s', async (version, { skip }) => {
    skip(...NO_DUCKDB);
    const content = written(`select ${CASES.map(([sql], at) => `${sql} c${at}`).join()}`, `parquet_version ${version}`);
    expect((await read(content)).cells).toEqual([CASES.map(([, value]) => value)]);
  });

  test.for(['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'])('%s', async (codec, { skip }) => {
    skip(...NO_DUCKDB);
    const query = `select hash(i) a, hash(i)::hugeint % 100000 :: int b, md5(i::text) c, i % 3 = 0 d, i / 7 e, nullif(i % 5, 0) f,
      [{'k': 'é' || x, 'l': range(x)} for x in range(i % 4)] g from range(5000) t(i)`;
    written(query, `compression ${codec}, parquet_version ${codec.length % 2 ? 'v1' : 'v2'}, row_group_size 2048`);
    await expectAsDuckdb(path);
  });

  test('binary that is no text is one broken row', async ({ skip }) => {
    skip(...NO_DUCKDB);
    const content = written("from (values ('a'::blob), ('\\xE9'::blob), ('c'::blob)) t(data)");
    expect(await read(content)).toMatchObject({ cells: [['a'], ['c']], rejects: [[2, 'invalid_value']] });
  });

  test.for(['interval 1 day', '1::variant'])('%s is refused only when wanted', async (value, { skip }) => {
    skip(...NO_DUCKDB);
    const content = written(`select 'x' id, ${value} odd`);
    expect((await attempt(content)).fault).toMatchObject(refusal('unsupported_parquet', '"odd".*drop'));
    const { header, rows } = await read(content, { wants: (column) => column === 'id' });
    expect([header, rows]).toEqual([['id', 'odd'], [{ number: 1, columns: ['id'], cells: ['x'] }]]);
  });

  test('only the wanted columns are fetched', async ({ skip }) => {
    skip(...NO_DUCKDB);
    const query = 'select i id, repeat(md5(i::text), 20) filler from range(100000) t(i)';
    const bytes = bytesOf(written(query, 'compression uncompressed, row_group_size 20480'));
    expect((await read(bytes, { wants: (column) => column === 'id' })).rows.length).toBe(100_000);
    expect(bytes.reads.reduce((sum, [, length]) => sum + length, 0)).toBeLessThan(bytes.size / 5);
  });

  test('many small row groups and columns take few requests', async ({ skip }) => {
    skip(...NO_DUCKDB);
    const columns = Array.from({ length: 40 }, (_, at) => `hash(i + ${at}) c${at}`);
    const bytes = bytesOf(written(`select ${columns.join()} from range(50000) t(i)`, 'row_group_size 2048'));
    expect((await read(bytes, { wants: (column) => /[02468]$/.test(column) })).rows.length).toBe(50_000);
    expect(bytes.reads.length).toBeLessThanOrEqual(bytes.size / (4 * MB) + 4);
  });

  test('20 million rows in one row group are read within a small heap', ({ skip }) => {
    skip(...NO_DUCKDB);
    written("select 'u' || i id from range(20000000) t(i)", 'row_group_size 20000000');
    const script = `
      import { readFileSync } from 'node:fs';
      import { openFile } from ${JSON.stringify(new URL('../../src/formats/open.ts', import.meta.url))};
      const data = readFileSync(${JSON.stringify(path)});
      const bytes = { size: data.length, read: async (at, length) => data.subarray(at, at + length) };
      const input = await openFile(bytes, 'a', { maxFileSize: Infinity });
      let last;
      for await (const chunk of input.chunks({ row: 0, token: '' }, { chunkRows: 1000, wants: () => true })) last = chunk;
      console.log(last.end.row, last.rows.at(-1).cells[0]);`;
    const flags = ['--max-old-space-size=64', '--input-type=module', '-e', script];
    expect(execFileSync(process.execPath, flags, { encoding: 'utf8', env: {} })).toBe('20000000 u19999999\n');
  });
});

describe('damage and limits', () => {
  const data = Array.from({ length: 30 }, (_, at) => `secret ${at}`);
  const content = Buffer.from(
    parquetWriteBuffer({ columnData: [{ name: 'a', data }], rowGroupSize: 10, codec: 'UNCOMPRESSED' }),
  );

  test('a file cut short is refused', async () => {
    expect((await attempt(content.subarray(0, -1))).fault).toMatchObject(refusal('corrupt_parquet', 'cut short'));
  });

  test('rows before a damaged page come first', async () => {
    const damaged = Buffer.from(content);
    damaged.writeUInt32LE(9999, damaged.indexOf('secret 20') - 4);
    const { rows, fault } = await attempt(damaged);
    expect([rows.length, fault]).toMatchObject([20, refusal('corrupt_parquet')]);
  });

  test('a changed byte gives rows or a refusal that quotes no value', async () => {
    const property = fc.asyncProperty(fc.nat(content.length - 1), fc.nat(255), async (at, byte) => {
      const { fault } = await attempt(Buffer.from(content).fill(byte, at, at + 1), { name: 'a.parquet' });
      if (fault) expect(fault).toMatchObject({ kind: 'fail', message: expect.not.stringContaining('secret') });
    });
    await fc.assert(property, { ...SEED, numRuns: 2000 });
  });

  test('a page that fails its checksum is refused', async ({ skip }) => {
    skip(...NO_SAMPLES);
    const damaged = readFileSync(`${SAMPLES}parquet/plain-dict-uncompressed-checksum.parquet`);
    damaged.write('X', damaged.indexOf('a655fd0e'));
    expect((await attempt(damaged)).fault).toMatchObject(refusal('corrupt_parquet', 'binary_field'));
  });

  test('two columns of one name are refused', async () => {
    const twice = parquetWriteBuffer({
      columnData: [
        { name: 'a', data },
        { name: 'A', data },
      ],
    });
    expect((await attempt(Buffer.from(twice))).fault).toMatchObject(refusal('duplicate_column', '"A"'));
  });

  test('the pages of all columns share one limit', () => {
    const memory = new PageMemory();
    memory.exchange(memory.exchange(0, 300 * MB), 400 * MB);
    expect(() => memory.exchange(0, 200 * MB)).toThrow('512 MB');
  });
});
