import { createServer, connect as dial } from 'node:net';
import pg from 'pg';
import { afterAll, test as base, beforeAll, describe, expect } from 'vitest';
import { postgres } from '../../src/destinations/postgres/index.ts';
import { bodyOf } from '../../src/prepare/bodies.ts';
import { packRows } from '../../src/rows/packed-rows.ts';
import { freePort } from '../../standins/listen.ts';
import { startPostgres } from '../../standins/postgres.ts';
import { query } from '../support/database.ts';
import { load, never, open, targetOf } from './loading.ts';

const servers = [];
beforeAll(async () => void servers.push(await startPostgres()));
afterAll(() => servers[0].close());

const test = base.extend({
  db: async ({ task: _ }, use) => {
    const url = await servers[0].createDatabase();
    const opened = [];
    await use({
      url,
      sql: (text) => query(url, text),
      /** Each row as PostgreSQL prints it. */
      rows: async (columns) =>
        (await query(url, `select row(${columns})::text from t order by ${columns}`)).map(({ row }) => row),
      async to(settings, at = url) {
        opened.push(await postgres.connect({ url: at }, targetOf(settings)));
        return opened.at(-1);
      },
    });
    await Promise.all(opened.map((destination) => destination.close()));
  },
});

const UPSERT = { mode: 'upsert', key: ['id'] };
const codesOf = (rejects) => rejects.map(({ row, code }) => `${row} ${code}`);
const lines = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

describe.each([{}, UPSERT])('with %j', (settings) => {
  test.for([
    ['smallint', '-32768', '-32768', ['32768', '1.5', '007', '+1555', 'N/A']],
    ['bigint', '9007199254740993', '9007199254740993', ['9223372036854775808']],
    ['numeric(5,2)', '1.500', '1.50', ['1.005', '1e-3', '1000', '1,5']],
    ['numeric(5)', '12.0', '12', ['12.5']],
    ['real', '1.1', '1.1', ['16777217', '1e39']],
    ['float8', '0.30000000000000004', '0.30000000000000004', ['9007199254740993', '1e-400']],
    ['varchar(3)', '😀😀😀', '😀😀😀', ['abcd', 'abc ', 'a\0', '\ud800']],
    ['boolean', 'YES', 'true', ['maybe']],
    ['date', '2026-01-02', '2026-01-02', ['today', '03/04/2026', '2026-02-30', '2026-01-02T10:00:00Z']],
    [
      'timestamp(3)',
      '2026-01-02 03:04:05.120000',
      '2026-01-02 03:04:05.12',
      ['2026-01-02T03:04:05.1234', '2026-01-02T03:04+01:00'],
    ],
    ['timestamptz', '2026-01-02T03:04:05+01:00', '2026-01-02 02:04:05+00', ['2026-01-02T03:04:05.123456789Z', 'now']],
    ['time', '09:30', '09:30:00', ['09:30:00+01', '09:30:00.0000001']],
    ['jsonb', { a: [1, 'x\ty'] }, '{"a": [1, "x\\ty"]}', [{ a: '\0' }]],
    ['inet', '10.0.0.1/8', '10.0.0.1/8', ['nowhere']],
    ['mood', 'glad', 'glad', ['sad']],
    ['cents', '1.25', '1.25', ['1.255', '-1']],
  ])('a column of %s takes only what it can hold exactly', async ([type, good, stored, bad], { db }) => {
    await db.sql(`create type mood as enum ('glad'); create domain cents as numeric(9,2) check (value > 0);
      create table t (id int primary key, val ${type})`);
    const rejects = await load(await db.to(settings), lines(...[good, ...bad].map((val, id) => ({ id, val }))));
    expect(await db.sql('select val::text from t')).toEqual([{ val: stored }]);
    expect(rejects.map(({ message }) => message)).toEqual(bad.map(() => expect.stringMatching(/^Column "?val\b/)));
  });

  test('a row that breaks a constraint is rejected, and its neighbours load', async ({ db }) => {
    await db.sql(`create table shops (id int primary key); insert into shops values (1);
      create table t (id int primary key, email text not null unique, age int check (age > 0),
        shop int references shops deferrable initially deferred)`);
    const csv = 'id,email,age,shop\n1,a,1,1\n2,,1,1\n3,a,1,1\n4,d,0,1\n5,e,1,2\n6,f,,\n';
    const rejects = await load(await db.to(settings), csv);
    expect(await db.rows('id, _line')).toEqual(['(1,1)', '(6,6)']);
    expect(rejects.map(({ row, code, message }) => `${row} ${code} ${message.split(':')[0]}`)).toEqual([
      '2 not_null_violation Column "email"',
      '3 unique_violation Column email',
      '4 check_violation Column age',
      '5 foreign_key_violation Column shop',
    ]);
  });

  test('names and values stay text, also when rows are tried one by one', async ({ db }) => {
    const name = `a"; drop table t; --$$'\\`;
    const values = ['\\N', '\\D', '\\.', 'a\tb\r\nc', "'$$", ''];
    const destination = await db.to(settings);
    const file = "it's\t\\$$.json";
    const rows = (from) => values.map((value, n) => ({ id: from + n, [name]: value, r: 1, line: 1, v0: 1, field: 1 }));
    await load(destination, lines(...rows(0)), { file });
    await db.sql('alter table t add check (id >= 0)');
    expect(codesOf(await load(destination, lines({ id: -1 }, ...rows(10)), { file }))).toEqual(['1 check_violation']);
    const stored = await db.sql('select * from t order by id');
    expect(stored.map((row) => [row[name], row._file])).toEqual([...values, ...values].map((value) => [value, file]));
  });

  test('an absent value gets the default, and a null does not', async ({ db }) => {
    await db.sql("create table t (id int primary key, tier text default 'new', n int generated always as identity)");
    await load(await db.to(settings), lines({ id: 1 }, { id: 2, tier: null }));
    expect(await db.rows('id, tier, n > 0')).toEqual(['(1,new,t)', '(2,,t)']);
  });

  test('files that create the table and add a column at once all load', async ({ db }) => {
    const destination = await db.to(settings);
    const files = Array.from({ length: 8 }, (_, id) => `id,${id % 2 ? 'extra' : 'EXTRA'},c${id % 3}\n${id},x,y\n`);
    await Promise.all(files.map((csv) => load(destination, csv)));
    expect(await db.sql('select from t')).toHaveLength(8);
    expect(Object.keys((await db.sql('table t'))[0]).filter((name) => name[0] !== '_')).toHaveLength(5);
  });
});

const lineOf = (text) => bodyOf(`${text}\t\\N`);

test('upsert: the last row wins, absent keeps, null clears, and an empty key is rejected', async ({ db }) => {
  await db.sql('create table t (id numeric, shop text, a text not null, b text, primary key (shop, id))');
  const destination = await db.to({ mode: 'upsert', key: ['ID', 'shop'] });
  const row = (id, rest) => ({ id, shop: 's', ...rest });
  await load(destination, lines(row(1, { a: '1', b: '1' }), row(2, { a: '1', b: '1' }), row(1, { a: '2' })));
  expect(await db.rows('id, a, b')).toEqual(['(1,2,1)', '(2,1,1)']);
  const second = lines(row(1, { b: null }), row('2.0', { a: '3' }), row('2.00', { b: '4' }), row(null), { id: 1 });
  expect(codesOf(await load(destination, second))).toEqual(['4 null_key', '5 null_key']);
  expect(await db.rows('id, a, b')).toEqual(['(1,2,)', '(2,3,4)']);
});

test('upsert: the newer file wins in either order, and a replay does not undo a later row', async ({ db }) => {
  const destination = await db.to(UPSERT);
  await load(destination, 'id,v\n1,old\n', { file: 'z.csv', modifiedAt: 1000 });
  await load(destination, 'id,v\n1,new\n2,new\n', { file: 'a.csv', modifiedAt: 2000, run: 'first' });
  await load(destination, 'id,v\n2,old\n3,old\n', { file: 'y.csv', modifiedAt: 1000 });
  const replay = { file: 'a.csv', modifiedAt: 2000, origin: { run: 'first', rows: [1, 3] } };
  await load(destination, lines({ id: '2', v: 'late' }, { id: '4', v: '' }), replay);
  expect(await db.rows('id, v, _line')).toEqual(['(1,new,1)', '(2,new,2)', '(3,old,2)', '(4,,3)']);
});

test('replace: old rows go with the first new one, and cannot come back', async ({ db }) => {
  await db.sql('create table t (n int unique check (n > 0))');
  const destination = await db.to({ onFileChange: 'replace' });
  await load(destination, 'n\n1\n2\n', { run: 'a' });
  await load(destination, 'n\n9\n', { file: 'other.csv' });
  await (await open(destination, 'n\n-1\n', { modifiedAt: 1000 })).write();
  expect(await db.rows('n')).toEqual(['(1)', '(2)', '(9)']);
  expect(await (await open(destination, 'n\n2\n3\n', { modifiedAt: 2000 })).write()).toEqual([]);
  expect(await db.rows('n')).toEqual(['(2)', '(3)', '(9)']);
  const replay = load(destination, lines({ n: 4 }), { origin: { run: 'a', rows: [3] } });
  await expect(replay).rejects.toMatchObject({ kind: 'fail', code: 'file_replaced' });
  await load(destination, 'n\n', { modifiedAt: 3000 });
  expect(await db.rows('n')).toEqual(['(9)']);
});

test('a header alone creates no table, a reference does, and ignored columns are told of', async ({ db }) => {
  const destination = await db.to({ newFields: 'ignore' });
  await load(destination, 'id,zip\n');
  expect(await db.sql("select to_regclass('t') as found")).toEqual([{ found: null }]);
  const told = [];
  await load(destination, 'extra,zip\nx,10115\n', { reference: 'id,zip\n1,01220\n', told });
  expect(await db.sql('select id, zip from t')).toEqual([{ id: null, zip: '10115' }]);
  expect(told).toEqual([expect.stringContaining('left out of "public"."t": "extra"')]);
});

test('replace: versions without rows need no table', async ({ db }) => {
  const destination = await db.to({ onFileChange: 'replace' });
  await load(destination, 'n\n');
  await load(destination, 'n\n', { modifiedAt: 1000 });
  await load(destination, 'n\n1\n', { modifiedAt: 2000 });
  expect(await db.rows('n')).toEqual(['(1)']);
});

test('a few refused rows in a large batch leave all the others in order', async ({ db }) => {
  await db.sql('create table t (id int primary key, n int check (n not in (700, 1990, 2000)))');
  const csv = `id,n\n${Array.from({ length: 2000 }, (_, index) => `${index % 2},${index + 1}\n`).join('')}`;
  expect(codesOf(await load(await db.to(UPSERT), csv))).toContain('2000 check_violation');
  expect(await db.rows('id, n')).toEqual(['(0,1999)', '(1,1998)']);
  await db.sql('truncate t; alter table t drop constraint t_pkey');
  expect((await load(await db.to(), csv)).map(({ row }) => row)).toEqual([700, 1990, 2000]);
  expect(await db.sql('select distinct n from t')).toHaveLength(1997);
  expect(await db.sql('select from t')).toHaveLength(1997);
});

test("a character that the database's encoding lacks is the row's fault", async ({ db }) => {
  await db.sql("create database latin encoding 'LATIN1' template template0");
  const { writer } = await open(await db.to({}, Object.assign(new URL(db.url), { pathname: 'latin' }).href), 'v\nx\n');
  expect(await writer.write({ bodies: ['😀'].map(lineOf), rows: [1] }, never)).toMatchObject({ kind: 'refused' });
  expect(await writer.write({ bodies: ['é'].map(lineOf), rows: [2] }, never)).toMatchObject({ kind: 'judged' });
});

test('a long name is cut, and a later one that would be cut to the same is caught', async ({ db }) => {
  const destination = await db.to();
  const long = 'x'.repeat(63);
  await load(destination, `${long}a\n1\n`);
  await load(destination, `${long}a\n2\n`);
  await expect(load(destination, `${long}b\n3\n`)).rejects.toMatchObject({ code: 'column_name_collision' });
  expect(await db.rows(long)).toEqual(['(1)', '(2)']);
});

test("a query's result keeps its declared types", async ({ db }) => {
  const rows = [
    [{ kind: 'number', text: '1' }, '12', 'NaN', 'abc', { kind: 'timestamp', text: '2026-01-02T03:04:05+02:00' }],
  ];
  const result = {
    header: ['ID', 'CODE', 'SCORE', 'EXTRA', 'AT'],
    types: ['decimal', 'text', 'float', 'json', 'instant'],
    rowsAfter: async ({ row }) => (row === 0 ? { rows: packRows(rows), end: { row: 1, token: '' } } : undefined),
  };
  await load(await db.to(UPSERT), result);
  expect(await db.sql('table t')).toMatchObject([
    { ID: '1', CODE: '12', SCORE: Number.NaN, EXTRA: 'abc', AT: new Date('2026-01-02T01:04:05Z') },
  ]);
});

test('a new attempt learns what is in, and shuts out the old one even inside a transaction', async ({ db }) => {
  const destination = await db.to();
  const stale = await open(destination, 'n\n1\n2\n3\n', { run: 'r' });
  await stale.writer.write({ bodies: ['1', '3'].map(lineOf), rows: [1, 3] }, never);
  const frozen = new pg.Client({ connectionString: db.url, application_name: 'headgate r' }).on('error', () => {});
  await frozen.connect();
  await frozen.query('begin; select from _headgate_runs for update');
  const fresh = await open(destination, 'n\n1\n2\n3\n', { run: 'r' });
  expect(fresh.writer.committed).toEqual([
    [1, 1],
    [3, 3],
  ]);
  await expect(stale.write()).rejects.toMatchObject({ code: 'postgres_taken_over' });
  await fresh.write();
  expect(await db.rows('n')).toEqual(['(1)', '(2)', '(3)']);
});

test('a commit whose answer is lost is not repeated', async ({ db, onTestFinished }) => {
  let losesCommit = false;
  const proxy = createServer((client) => {
    const server = dial(Number(new URL(db.url).port), '127.0.0.1');
    client.on('data', (bytes) => {
      if (losesCommit && bytes.includes('COMMIT\0'))
        server
          .unpipe(client)
          .once('data', () => client.destroy())
          .resume();
    });
    client.on('error', () => {}).on('close', () => server.destroy());
    client.pipe(server).pipe(client);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void proxy.close());
  await new Promise((resolve) => proxy.once('listening', resolve));
  const { write } = await open(
    await db.to({}, Object.assign(new URL(db.url), { port: proxy.address().port }).href),
    'n\n1\n',
  );
  losesCommit = true;
  await expect(write()).rejects.toMatchObject({ kind: 'wait', code: 'postgres_unreachable' });
  expect(await db.rows('n')).toEqual(['(1)']);
  losesCommit = false;
  expect(await write()).toEqual([]);
  expect(await db.rows('n')).toEqual(['(1)']);
});

test('trouble that is no fault of the rows is a wait with a remedy, and never shows the password', async ({ db }) => {
  await db.sql(`create role guest login; create table t (id int); create schema tight;
    create table tight.t (id int);
    create function full_disk() returns trigger language plpgsql as 'begin raise disk_full; end';
    create trigger fill before insert on tight.t execute function full_disk()`);
  const at = (changes) => Object.assign(new URL(db.url), { password: 'secret', ...changes }).href;
  for (const [settings, url, code] of [
    [{}, at({ port: await freePort() }), 'postgres_unreachable'],
    [{}, at({ username: 'nobody' }), 'postgres_login'],
    [{}, at({ pathname: 'nowhere' }), 'postgres_no_database'],
    [{}, at({ username: 'guest' }), 'postgres_privilege'],
    [{ schema: 'nowhere' }, at(), 'postgres_no_schema'],
    [{ schema: 'tight' }, at(), 'postgres_disk_full'],
    [UPSERT, at(), 'postgres_no_key'],
  ]) {
    const destination = await db.to(settings, url);
    const fault = await load(destination, 'id\n1\n').catch((error) => error);
    expect(fault).toMatchObject({ kind: 'wait', code });
    const findings = await destination.check(never);
    expect(findings.at(-1).result).toBe(code === 'postgres_disk_full' ? 'ok' : 'failed');
    expect(JSON.stringify([fault.message, findings, destination.identity])).not.toContain('secret');
  }
});

test("check changes nothing, and its grants are enough to append to someone else's table", async ({ db }) => {
  await db.sql(`create role loader login; create table t (id int);
    alter table t enable row level security; create policy open on t using (true)`);
  const destination = await db.to({}, Object.assign(new URL(db.url), { username: 'loader' }).href);
  await db.sql((await destination.check(never))[1].message.split('Run: ')[1]);
  expect((await destination.check(never)).map(({ result }) => result)).toEqual(['ok', 'ok']);
  expect(await db.sql("select tablename from pg_tables where schemaname = 'public'")).toEqual([{ tablename: 't' }]);
  await load(destination, 'id\n1\n');
  expect(await db.sql('table t')).toEqual([{ id: 1 }]);
});
