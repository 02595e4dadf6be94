import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import pg from 'pg';
import { expect } from 'vitest';
import { startSnowflake } from '../../standins/snowflake/index.ts';
import { createDatabase, query } from '../support/database.ts';
import { eventually, jsonLines, test } from '../support/world.ts';

/** Gives the world a database, and a way to add syncs that load its tables. */
async function withDatabase(world) {
  const url = await createDatabase();
  world.config.destinations.pg = { type: 'postgres', url, hashSalt: 'pepper' };
  const addSync = (table, to = {}, rest = {}) =>
    world.addSync(table, { ...rest, to: { destination: 'pg', dataType: undefined, table, ...to } });
  return { url, addSync, sql: (text) => query(url, text) };
}

test('files become tables: types, masks, new columns, rejects, replays and changed files', async ({ world }) => {
  const { addSync, sql } = await withDatabase(world);
  const fields = { email: { mask: 'hash' }, ssn: { drop: true } };
  const orders = await addSync('orders', { mode: 'upsert', key: ['id'] }, { fields });
  const daily = await addSync('daily', { onFileChange: 'replace' });
  const typed = await addSync('typed');
  const first = 'id,zip,total,email,ssn\n1,01220,10.50,a@example.com,x\n2,10115,7,,y\n';
  await writeFile(join(world.folder, 'first.csv'), first);
  const schema = await orders.cli('schema', 'first.csv', '--json');
  expect(jsonLines(schema.stdout).slice(0, 4)).toEqual([
    { name: 'id', type: 'bigint', notes: ['key', 'new'] },
    { name: 'zip', type: 'text', notes: ['new'] },
    { name: 'total', type: 'numeric', notes: ['new'] },
    { name: 'email', type: 'text', notes: ['masked', 'new'] },
  ]);
  expect(await sql("select from pg_tables where schemaname = 'public'")).toEqual([]);
  await world.up();

  await orders.upload('1.csv', first);
  await orders.ended(1);
  await sql('alter table orders add check (total >= 0)');
  await orders.upload('2.csv', 'SSN,Total,ID,email,note\n,-1,3,a@example.com,\n,-2,2,,old\n,8,2,,new\n,N/A,4,,\n');
  expect((await orders.ended(2))[1]).toMatchObject({ status: 'partial', read: 4, delivered: 1, rejected: 3 });
  await sql('alter table orders drop constraint orders_total_check');
  await orders.cli('replay', '--wait');
  expect((await orders.ended(3))[2]).toMatchObject({ delivered: 2, rejected: 1 });
  const email = 'gHcXEizDlUmdWIAdlLf1+TEJ+GwiKlYKYk3OW9XJoVc=';
  expect(await sql('select id, zip, total, email, note, _file, _line from orders order by id')).toEqual([
    { id: '1', zip: '01220', total: '10.50', email, note: null, _file: 'orders/1.csv', _line: '1' },
    { id: '2', zip: '10115', total: '8', email: null, note: 'new', _file: 'orders/2.csv', _line: '3' },
    { id: '3', zip: null, total: '-1', email, note: null, _file: 'orders/2.csv', _line: '1' },
  ]);
  await eventually(() => expect(world.smtp.mail.filter(({ text }) => text.includes('"note"'))).toHaveLength(1));

  const days = async () => (await sql('select n from daily order by n')).map(({ n }) => n).join();
  await daily.upload('a.csv.gz', gzipSync('n\n1\n2\n'));
  await daily.upload('b.csv', 'n\n9\n');
  await daily.ended(2);
  const long = gzipSync(`n\n${Array.from({ length: 200_000 }, (_, n) => `${n}\n`).join('')}`);
  await daily.upload('a.csv.gz', long.subarray(0, -100));
  expect((await daily.ended(3))[2]).toMatchObject({ status: 'failed', delivered: 0 });
  expect(await days()).toBe('1,2,9');
  await daily.upload('a.csv.gz', gzipSync('n\n3\n'));
  await daily.ended(4);
  expect(await days()).toBe('3,9');

  // An event's time is later than the file's own, which is all that a reload has.
  await world.client.backfill(daily.name, { reload: true, yes: true });
  expect((await daily.ended(6))[2]).toMatchObject({ status: 'superseded', errorCode: 'reloaded' });
  expect(await days()).toBe('3,9');
  expect(await world.client.retry(daily.name)).toEqual([]);
  await daily.queueHolds(0);
  await expect(world.client.schema(daily.name, { file: world.folder })).rejects.toThrow('is a folder');

  const path = join(world.folder, 'typed.parquet');
  await world.duckdb(`copy (select 9007199254740993 as id, '007' as code, -12345.67::decimal(29, 2) as amount,
    0.1::double as ratio, date '1969-12-31' as day, timestamp '2026-01-02 03:04:05.123456' as at,
    timestamp_ns '2026-01-02 03:04:05.123456789' as fine, [1, 2] as list, true as flag) to '${path}'`);
  await typed.upload('typed.parquet', await readFile(path));
  await typed.ended(1);
  const columns = ['id', 'code', 'amount', 'ratio', 'day', 'at', 'fine', 'list', 'flag'];
  const [row] = await sql(
    `select ${columns.map((name) => `pg_typeof(${name}) || ' ' || ${name} as ${name}`)} from typed`,
  );
  expect(Object.values(row)).toEqual([
    'bigint 9007199254740993',
    'text 007',
    'numeric -12345.67',
    'double precision 0.1',
    'date 1969-12-31',
    'timestamp without time zone 2026-01-02 03:04:05.123456',
    'text 2026-01-02T03:04:05.123456789',
    'jsonb [1, 2]',
    'boolean true',
  ]);
});

test('each row arrives once, through a kill, a read-only spell and a retry', async ({ world }) => {
  const { url, addSync, sql } = await withDatabase(world);
  const database = new URL(url).pathname.slice(1);
  // Row 2500 waits for the gate, inside its batch's transaction.
  await sql(`
    create table t (n bigint constraint no_hundreds check (n % 100 <> 0 or n < 3000));
    create function pass() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(7); return new; end';
    create trigger gate before insert on t for each row when (new.n = 2500) execute function pass()`);
  const gate = new pg.Client(url);
  await gate.connect();
  world.cleanups.push(() => gate.end());
  await gate.query('select pg_advisory_lock(7)');
  const sync = await addSync('t', { resendWindow: 1000 }, { maxRejected: 10 });
  const worker = await world.up();
  await sync.upload('n.csv', `n\n${Array.from({ length: 6000 }, (_, index) => `${index + 1}\n`).join('')}`);
  await eventually(async () => expect(await sql('select from t')).toHaveLength(2000));
  await worker.end('SIGKILL');
  await gate.query(`alter database ${database} set default_transaction_read_only = on`);
  await gate.query('select pg_advisory_unlock(7)');
  await world.worker();
  expect((await sync.waitingFor('postgres_read_only')).message).toContain('writable');
  await gate.query(`alter database ${database} reset default_transaction_read_only`);
  expect((await sync.ended())[0]).toMatchObject({ status: 'failed', errorCode: 'too_many_rejected' });
  expect((await sync.rejects())[0]).toMatchObject({ row: 3000, code: 'check_violation', raw: '3000' });

  await sql('alter table t drop constraint no_hundreds');
  expect((await sync.cli('retry', '--wait')).status).toBe(0);
  expect((await sync.ended())[0]).toMatchObject({ status: 'success', read: 6000, delivered: 6000, resent: 0 });
  expect(await sql('select count(*) as rows, count(distinct n) as different from t where n = _line')).toEqual([
    { rows: '6000', different: '6000' },
  ]);
});

test("a Snowflake table's changes are upserted, with its types", async ({ world }) => {
  const { addSync, sql } = await withDatabase(world);
  const snowflake = await startSnowflake();
  world.cleanups.push(() => snowflake.close());
  world.config.sources.warehouse = snowflake.connection;
  await snowflake.sql(`create table c (id number(11,0), spent number(12,2), updated_at timestamp_ntz);
    insert into c values (1, 10.50, '2026-01-01'), (2, null, '2026-01-01')`);
  const from = { source: 'warehouse', folder: undefined, table: 'c' };
  const sync = await addSync('c', { mode: 'upsert', key: 'id' }, { from, schedule: { cron: '0 0 29 2 *' } });
  await world.up();
  await sync.ended(1);
  await snowflake.sql("update c set spent = 7, updated_at = '2026-01-02 03:04:05' where id = 2");
  await world.client.run(sync.name);
  await sync.ended(2);
  expect(await sql('select "ID" + 0 as id, "SPENT" as spent, "UPDATED_AT"::text as at from c order by 1')).toEqual([
    { id: '1', spent: '10.50', at: '2026-01-01 00:00:00' },
    { id: '2', spent: '7.00', at: '2026-01-02 03:04:05' },
  ]);

  // An older row wins neither by committing late nor in a backfill.
  const spent = async () => (await sql('select "SPENT" as spent from c where "ID" = 2'))[0].spent;
  await snowflake.sql("insert into c values (2, 5, '2026-01-02 03:00:00'), (2, 1, '2025-01-01')");
  expect(await world.client.runAndWait(sync.name)).toMatchObject([{ read: 2 }]);
  expect(await spent()).toBe('7.00');
  await world.client.backfill(sync.name, { reload: true, until: new Date('2025-06-01') });
  expect((await sync.ended(4))[3]).toMatchObject({ delivered: 1 });
  expect(await spent()).toBe('7.00');

  sync.settings.to = { ...sync.settings.to, mode: 'append', key: [], onFileChange: 'replace' };
  await world.save();
  expect(() => world.client.syncs).toThrow(/onFileChange.*only to a source of files/s);
});
