import { describe, expect, test } from 'vitest';
import { textOf } from '../../src/rows/value.ts';
import { nanos, readAll, signal, snowflake, sourceOf, useSnowflake } from './support.ts';

useSnowflake(`
  create table many as select i::varchar as id, ('2026-01-0' || (1 + i % 3))::timestamp_ntz as updated_at from range(25) t(i)`);

async function ids(source, range = {}) {
  return (await readAll(source, range)).rows.map(({ cells }) => textOf(cells[0]));
}

test("Braze's guide: the two views and the plain customer table", async () => {
  await snowflake.sql(`
    create or replace database braze_cloud_production;
    create or replace schema braze_cloud_production.ingestion;
    use schema braze_cloud_production.ingestion;
    create table sync (external_id varchar, payload varchar, updated_at timestamp_ntz not null default sysdate());
    create view attributes as select * from sync where payload is not null;
    create view deletes as select external_id, updated_at from sync where payload is null;
    create table customer (customer_id number(11,0), title varchar, days number);
    insert into customer select 3, 'engineer', 72;
    insert into sync (external_id, payload) select customer_id, to_json(object_construct('title', title, 'no', null)) from customer;
    insert into sync (external_id) values ('2');
    use schema prod.public`);
  const read = (name) => readAll(sourceOf({ table: `braze_cloud_production.ingestion.${name}` }));

  const attributes = await read('attributes');
  expect(attributes.result).toMatchObject({ header: ['EXTERNAL_ID', 'PAYLOAD', 'UPDATED_AT'], rows: 1 });
  expect(attributes.rows[0].cells.slice(0, 2)).toEqual(['3', '{"title":"engineer"}']);
  expect((await read('deletes')).rows.map(({ cells }) => cells[0])).toEqual(['2']);
  const customer = await read('customer');
  expect(customer.result).toMatchObject({ types: ['integer', 'text', 'decimal'], newest: null });
  expect(customer.rows.map(({ cells, changedAt }) => [...cells.map(textOf), changedAt])).toEqual([
    ['3', 'engineer', '72', null],
  ]);
});

test.each([
  ["'99999999999999999999999999999999999999'::number", 'decimal', { kind: 'number', text: '9'.repeat(38) }],
  ["'-0.10'::number(2,2)", 'decimal', { kind: 'number', text: '-0.10' }],
  ["'1e300'::float", 'float', { kind: 'number', text: '1e+300' }],
  ["'nan'::float", 'float', 'NaN'],
  ["'-inf'::float", 'float', '-Infinity'],
  ["'007 é\\n\"'", 'text', '007 é\n"'],
  ["''", 'text', ''],
  ['null', 'text', null],
  ['false', 'boolean', false],
  ["'hi'::binary", 'text', '6869'],
  ["'1969-12-31'::date", 'date', { kind: 'timestamp', text: '1969-12-31' }],
  ["'23:59:59.000000001'::time", 'time', '23:59:59.000000001'],
  [
    "'1969-12-31 23:59:59.123456789'::timestamp_ntz",
    'timestamp',
    { kind: 'timestamp', text: '1969-12-31T23:59:59.123456789' },
  ],
  [
    "'2026-01-01 02:00:00.000000001+02:00'::timestamp_ltz",
    'instant',
    { kind: 'timestamp', text: '2026-01-01T00:00:00.000000001Z' },
  ],
  [`parse_json('{"a":[9007199254740993,1.10]}')`, 'json', { kind: 'json', text: '{"a":[9007199254740993,1.10]}' }],
  [`parse_json('"007"')`, 'json', '007'],
])('%s arrives exactly', async (expression, type, value) => {
  const { result, rows } = await readAll(sourceOf({ query: `select ${expression} as v` }));
  expect(result.types).toEqual([type]);
  expect(rows.map(({ cells }) => cells)).toEqual([[value]]);
});

describe('ranges', () => {
  test.each(['timestamp_ntz', 'timestamp_ltz'])('%s is cut at the nanosecond, and the future waits', async (type) => {
    await snowflake.sql(`
      create or replace table t (id varchar, time time, updated_at ${type});
      insert into t (id, updated_at) values ('c', '2026-01-01 00:00:00.000000003'), ('future', '2200-01-01'), ('none', null),
        ('a', '2026-01-01 00:00:00.000000001'), ('b', '2026-01-01 00:00:00.000000002')`);
    const source = sourceOf({ table: 't' });
    const at = (extra) => nanos('2026-01-01', extra);
    expect(await ids(source)).toEqual(['none', 'a', 'b', 'c']);
    expect(await ids(source, { before: at(2) })).toEqual(['none', 'a']);
    expect(await ids(source, { from: at(2), before: nanos('2250-01-01') })).toEqual(['none', 'b', 'c']);
    expect(await ids(source, { from: at(2), before: at(3), timedOnly: true })).toEqual(['b']);
    expect(snowflake.statements.at(-1).submission.bindings[1]).toEqual({ type: type.toUpperCase(), value: at(2) });
    expect((await source.query({}, signal)).newest).toBe(at(3));
    expect((await source.query({}, signal, 2)).newest).toBe(at(1));
    expect(await readAll(source, { from: at(4), timedOnly: true })).toMatchObject({
      result: { rows: 0, newest: null },
      rows: [],
    });
  });

  test('a range of dates is rounded down to whole days', async () => {
    await snowflake.sql(`create table days (id varchar, day date);
      insert into days values ('old', '1969-12-31'), ('a', '2026-01-01'), ('b', '2026-01-02'), ('future', '2200-01-01')`);
    const source = sourceOf({ table: 'days', updatedAt: 'day' });
    expect(await ids(source, { from: nanos('2026-01-01') })).toEqual(['a', 'b']);
    expect(await ids(source, { from: nanos('2026-01-01', 1) })).toEqual(['a', 'b']);
    expect(await ids(source, { from: nanos('1969-12-31', -1), before: nanos('2026-01-01', 1) })).toEqual(['old']);
    expect((await source.query({}, signal)).newest).toBe(nanos('2026-01-02'));
  });

  test('updatedAt: false reads everything, whatever the range', async () => {
    const source = sourceOf({ table: 'many', updatedAt: false });
    expect(await source.isIncremental(signal)).toBe(false);
    expect(await sourceOf({ table: 'many' }).isIncremental(signal)).toBe(true);
    expect(await ids(source, { from: nanos('2030-01-01') })).toHaveLength(25);
  });

  test("a row stamped with the query's own start is read", async () => {
    expect(await ids(sourceOf({ query: "select 'a' as id, sysdate() as updated_at" }))).toEqual(['a']);
  });
});

test('rows come in order of time and digest, and a digest follows its cells', async () => {
  snowflake.partitionRows = 4;
  const { result, rows } = await readAll(sourceOf({ table: 'many' }));
  expect(result).toMatchObject({ pages: 7, rows: 25, newest: nanos('2026-01-03') });
  expect(rows).toEqual(rows.toSorted((a, b) => Number(a.changedAt - b.changedAt || a.digest - b.digest)));
  expect(new Set(rows.map(({ digest }) => digest)).size).toBe(25);
  const again = await readAll(sourceOf({ table: 'many' }), { from: nanos('2026-01-03') });
  expect(again.rows).toEqual(rows.slice(-8));
});

test('another worker reads on from a stored result, until it expires', async () => {
  snowflake.partitionRows = 10;
  const first = sourceOf({ table: 'many' });
  const { result, rows } = await readAll(first);
  const stored = JSON.parse(JSON.stringify(result));
  expect((await sourceOf({ table: 'many' }).page(stored, 1, signal)).slice(0)).toEqual(rows.slice(10, 20));
  snowflake.expire();
  expect(await first.page(stored, 2, signal)).toBeUndefined();
  expect(await sourceOf({ table: 'many' }).page(stored, 2, signal)).toBeUndefined();
});

test('names stay names', async () => {
  const table = '"my ""odd"".t; --?"';
  await snowflake.sql(`create table ${table} as select 'a' as id, '2026-01-01'::timestamp as "Last ""seen""?"`);
  const source = sourceOf({ table, updatedAt: 'last "seen"?' });
  expect(source.label).toBe(`PROD.PUBLIC.${table}`);
  expect(await ids(source, { from: '0' })).toEqual(['a']);
});

test.each([';', ' -- why?', '; -- done\n'])('a query may end in %j', async (ending) => {
  expect(await ids(sourceOf({ query: `with x as (select ';?' as id) select * from x${ending}` }))).toEqual([';?']);
});

test("now is Snowflake's clock", async () => {
  snowflake.intercept = async ({ kind }, answer) =>
    kind === 'poll' ? { status: 200, body: { ...(await answer()).body, data: [['1616173619.123000000']] } } : undefined;
  expect(await sourceOf({ table: 'many' }).now(signal)).toBe(1_616_173_619_123);
});
