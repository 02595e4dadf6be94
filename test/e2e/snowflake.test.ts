import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startHclCdp } from '../../standins/hcl-cdp/index.ts';
import { startSnowflake } from '../../standins/snowflake/index.ts';
import { createDatabase, query } from '../support/database.ts';
import { eventually, jsonLines, test } from '../support/world.ts';

const LOG = 'create table t (external_id varchar, payload varchar, updated_at timestamp_ntz)';
const EVENT = `'{"name":"seen"}'`;
const EVENTS = { dataType: 'events' };

async function warehouse(world, sql, options) {
  const snowflake = await startSnowflake(options);
  world.cleanups.push(() => snowflake.close());
  world.config.sources.warehouse = snowflake.connection;
  await snowflake.sql(sql);
  return snowflake;
}

/** Its schedule is so slow that only `start` and `run` make it query. */
function addSync(world, label, from, to, settings) {
  return world.addSync(label, {
    from: { source: 'warehouse', folder: undefined, ...from },
    to,
    schedule: { cron: '0 0 29 2 *' },
    ...settings,
  });
}

/** Runs the sync now, and returns that run. */
async function runNow(sync) {
  const { length } = await sync.runs();
  await sync.world.client.run(sync.name);
  return (await sync.ended(length + 1)).at(-1);
}

/** The ids that Braze applies from now on, in order. */
function watch(world) {
  const ids = [];
  world.braze.onApplied = ({ object }) => ids.push(object.external_id);
  return ids;
}

/** `count` events, in partitions of 200, with many ties. */
function manyEvents(world, count) {
  const rows = `select 'u' || i, ${EVENT}, ('2026-01-0' || (1 + i % 3))::timestamp_ntz from range(${count}) r(i)`;
  return warehouse(world, `${LOG}; insert into t ${rows}`, { partitionRows: 200, polls: 1 });
}

test("the guide's two views and its plain table load as they are", async ({ world }) => {
  const snowflake = await warehouse(
    world,
    `create table sync (external_id varchar, payload varchar, updated_at timestamp_ntz not null default sysdate());
    create view attributes_vw as select * from sync where payload is not null;
    create view deletes_vw as select external_id, updated_at from sync where payload is null;
    create table customer (customer_id number(11,0), title varchar, days number);
    insert into customer select 7, 'chef', 0;
    insert into sync (external_id, payload) values ('2', '{"title":"jedi"}'), ('3', '{"title":"engineer","state":"GA"}')`,
  );
  const attributes = await addSync(world, 'attributes', { table: 'prod.public.attributes_vw' });
  const deletes = await addSync(world, 'deletes', { table: 'deletes_vw' }, { dataType: 'user-deletes' });
  const fields = { customer_id: { as: 'external_id' } };
  const plain = await addSync(world, 'plain', { table: 'customer' }, { payload: 'columns' }, { fields });
  await world.up();
  expect(await attributes.ended()).toMatchObject([{ status: 'success', file: 'PROD.PUBLIC.ATTRIBUTES_VW', read: 2 }]);
  expect(await deletes.ended()).toMatchObject([{ status: 'success', read: 0 }]);
  await plain.ended();
  expect(world.attributesOf('7')).toEqual({ TITLE: 'chef', DAYS: 0 });

  await snowflake.sql(`
    insert into sync (external_id, payload) values ('3', '{"title":"senior engineer"}'), ('2', null);
    update customer set title = 'baker'`);
  const { status, stdout } = await attributes.cli('run', '--wait', '--json');
  expect({ status, runs: jsonLines(stdout) }).toMatchObject({ status: 0, runs: [{ read: 1, delivered: 1 }] });
  expect(world.attributesOf('3')).toEqual({ title: 'senior engineer', state: 'GA' });
  expect(world.attributesOf('2')).toEqual({ title: 'jedi' });
  expect(await runNow(deletes)).toMatchObject({ delivered: 1 });
  expect(world.attributesOf('2')).toBeUndefined();
  expect(await runNow(plain)).toMatchObject({ delivered: 1 });
  expect(world.attributesOf('7').TITLE).toBe('baker');
  expect(await plain.cli('check')).toMatchObject({ status: 0, stdout: expect.stringContaining('deletes need a view') });
});

test('ties, late commits, twins, rows with no time and rows from the future are each sent once', async ({ world }) => {
  const event = `'{"name":"seen","time":"2026-01-01T00:00:00Z"}'`;
  const snowflake = await warehouse(world, LOG, { partitionRows: 2 });
  const insert = (rows) =>
    snowflake.sql(`insert into t values ${Object.entries(rows).map(([id, at]) => `('${id}', ${event}, ${at})`)}`);
  const noon = "'2026-01-01 12:00:00.000000001'";
  await insert({ old: "'2025-12-31'", early: "'2026-01-01 09:00:00'", a: noon, untimed: null, future: "'2200-01-01'" });
  const sync = await addSync(world, 'main', { table: 't', since: '2026-01-01' }, EVENTS);
  const ids = watch(world);
  const sent = () => ids.splice(0).sort();
  await world.up();
  await sync.ended();
  expect(sent()).toEqual(['a', 'early', 'untimed']);
  expect(await runNow(sync)).toMatchObject({ status: 'success', read: 0 });

  await insert({ a: noon, tie: noon, late: "'2026-01-01 11:00:00.000000001'", untimed2: null });
  await runNow(sync);
  expect(sent()).toEqual(['a', 'late', 'tie', 'untimed2']);

  // Events outlive a rebuild of their table.
  await snowflake.sql("create table copy as select * from t; delete from t where external_id <> 'tie'");
  await runNow(sync);
  await snowflake.sql("insert into t select * from copy where external_id <> 'tie'");
  await insert({ next: "'2026-02-01'" });
  await runNow(sync);
  expect(sent()).toEqual(['next']);

  await snowflake.sql("update t set updated_at = sysdate() where external_id = 'future'");
  await runNow(sync);
  await runNow(sync);
  expect(sent()).toEqual(['future']);
});

test("one user's rows go in order, values are exact, and a value that changes back is sent again", async ({
  world,
}) => {
  const snowflake = await warehouse(
    world,
    `create table t (external_id number(38,0), n number(38,10), seen timestamp_ltz, changed timestamp_ntz);
    insert into t select 1, i, null, '2026-01-01 00:00:00.' || lpad(i::varchar, 9, '0') from range(200) r(i) order by hash(i);
    insert into t values (9007199254740993, '1234567890123456789012345678.0123456789', '1969-12-31 23:59:59.123456789Z', '2026-01-01'),
      (2, 1, null, null), (3, 1, null, '2026-01-01')`,
    { partitionRows: 64 },
  );
  const sync = await addSync(
    world,
    'main',
    { table: 't', updatedAt: 'changed' },
    { payload: 'columns' },
    { fields: { changed: { drop: true } } },
  );
  const order = [];
  world.braze.onApplied = ({ object }) => object.external_id === '1' && order.push(Number(object.N));
  await world.up();
  expect(await sync.ended()).toMatchObject([{ status: 'success', delivered: 203 }]);
  expect(order).toEqual(Array.from({ length: 200 }, (_, n) => n));
  expect(world.braze.requests.map(({ body }) => body).join()).toContain(
    '{"external_id":"9007199254740993","N":1234567890123456789012345678.0123456789,"SEEN":"1969-12-31T23:59:59.123456789Z"}',
  );

  for (const n of [2, 1]) {
    await snowflake.sql(`update t set n = ${n} where external_id in (2, 3)`);
    expect(await runNow(sync)).toMatchObject({ read: 2 });
    expect(['2', '3'].map((id) => Number(world.attributesOf(id).N))).toEqual([n, n]);
  }
  expect(await runNow(sync)).toMatchObject({ read: 0 });
});

test('a killed worker goes on in the same result', async ({ world }) => {
  const snowflake = await manyEvents(world, 3000);
  const sync = await addSync(world, 'main', { table: 't', since: '2026-01-01' }, { ...EVENTS, resendWindow: 300 });
  const { arrivals, repeats } = world.countArrivals();
  const stall = world.stallAfter(25);
  const worker = await world.up();
  await stall.reached;
  await worker.end('SIGKILL');
  const result = snowflake.statements.findLast(({ submission }) => submission.statement.includes('ORDER BY'));
  result.fetched.length = 0;
  stall.release();
  snowflake.throttle = 2;
  await world.worker();

  const [run] = await sync.ended();
  expect(run).toMatchObject({ status: 'success', read: 3000, delivered: 3000 });
  expect(arrivals.size).toBe(3000);
  expect(repeats()).toBeLessThanOrEqual(run.resent);
  expect(run.resent).toBeLessThanOrEqual(300);
  expect(result.fetched).toContain(14);
  expect(result.fetched).not.toContain(0);
  expect(await runNow(sync)).toMatchObject({ read: 0 });
});

test('a result that expires in an outage is queried again, and no row is skipped or repeated', async ({ world }) => {
  const snowflake = await manyEvents(world, 3000);
  snowflake.intercept = ({ query }) => (query.get('partition') === '7' ? { status: 503 } : undefined);
  const sync = await addSync(world, 'main', { table: 't', since: '2026-01-01' }, EVENTS);
  const { arrivals, repeats } = world.countArrivals();
  await world.up();
  await sync.waitingFor('snowflake_unavailable');
  await snowflake.sql(`insert into t values ('behind', ${EVENT}, '2026-01-01')`);
  snowflake.expire();
  snowflake.intercept = undefined;

  expect(await sync.ended(2)).toMatchObject([
    { status: 'superseded', delivered: 1400 },
    { status: 'success', delivered: 1601 },
  ]);
  expect([arrivals.size, repeats()]).toEqual([3001, 0]);
  expect(await runNow(sync)).toMatchObject({ read: 0 });
});

test('a failed run moves no watermark, and its rows are tried again', async ({ world }) => {
  const snowflake = await warehouse(
    world,
    `${LOG}; insert into t values ('good', ${EVENT}, '2026-01-01'), ('bad', '{', '2026-01-02'), ('newer', ${EVENT}, '2026-03-01')`,
  );
  const sync = await addSync(world, 'main', { table: 't', since: '2026-01-01' }, EVENTS, { maxRejected: '1%' });
  const ids = watch(world);
  await world.up();
  expect(await sync.ended()).toMatchObject([{ status: 'failed', delivered: 2, rejected: 1 }]);
  expect(await sync.rejects()).toMatchObject([{ row: 2, raw: expect.stringContaining('"bad"') }]);
  await snowflake.sql(`update t set payload = ${EVENT}`);
  expect(await runNow(sync)).toMatchObject({ status: 'success', read: 1 });
  expect(ids.sort()).toEqual(['bad', 'good', 'newer']);
});

test('past events need asking for, backfill goes back, and events take their time from UPDATED_AT', async ({
  world,
}) => {
  await warehouse(
    world,
    `${LOG}; insert into t select 'm' || i, ${EVENT}, '2026-0' || i || '-01 00:00:00.123456789' from range(1, 5) r(i);
    insert into t values ('untimed', '{"name":"seen","time":"2020-01-01T00:00:00Z"}', null);
    create table log as select external_id, '{"a":1}' as payload, updated_at from t`,
  );
  const sync = await addSync(world, 'main', { table: 't' }, EVENTS);
  expect(await sync.cli('start')).toMatchObject({ status: 1, stderr: expect.stringContaining('--all') });
  sync.settings.from.since = '2026-04-01';
  const attributes = await addSync(world, 'attributes', { table: 'log', since: '2026-04-01' });
  const events = [];
  world.braze.onApplied = ({ object }) => object.name && events.push(`${object.external_id} ${object.time}`);
  const sent = () => events.splice(0).sort();
  await world.up();
  await Promise.all([sync.ended(), attributes.ended()]);
  expect(sent()).toEqual(['m4 2026-04-01T00:00:00.123456789Z', 'untimed 2020-01-01T00:00:00Z']);

  expect((await sync.cli('backfill', '--dry-run')).stdout).toBe('Would load 3 rows.\n');
  expect(await sync.cli('backfill', '--since', '2026-02-01', '--wait')).toMatchObject({ status: 0 });
  expect(sent()).toEqual(['m2 2026-02-01T00:00:00.123456789Z', 'm3 2026-03-01T00:00:00.123456789Z']);
  await expect(world.client.backfill(sync.name)).rejects.toThrow('backfilled part of this time already');
  await sync.cli('backfill', '--until', '2026-02-01', '--wait');
  expect(sent()).toEqual(['m1 2026-01-01T00:00:00.123456789Z']);
  expect(await runNow(sync)).toMatchObject({ read: 0 });

  await expect(world.client.backfill(sync.name, { reload: true })).rejects.toThrow('arrive twice');
  await sync.cli('backfill', '--reload', '--yes', '--wait');
  expect(sent()).toHaveLength(5);
  await expect(world.client.backfill(attributes.name)).rejects.toThrow('could overwrite');
});

test('setup makes a key that signs in, and check and preview name each remedy', async ({ world }) => {
  const snowflake = await warehouse(world, `${LOG}; insert into t values ('007', '{"n":9007199254740993}', sysdate())`);
  const source = { ...snowflake.connection, privateKeyPath: 'keys/new.p8' };
  world.config.sources.warehouse = source;
  const sync = await addSync(world, 'main', { table: 't' });
  const expectRemedy = async (remedy) => {
    await world.save();
    const [check, preview] = await Promise.all([sync.cli('check'), sync.cli('preview')]);
    for (const { status, stdout, stderr } of [check, preview]) {
      expect(status).not.toBe(0);
      expect(stdout + stderr).toContain(remedy);
    }
  };
  await expectRemedy('`headgate snowflake setup` makes a key');

  const setup = await world.cli('snowflake', 'setup');
  const keyFile = join(world.folder, 'keys/new.p8');
  expect((await stat(keyFile)).mode & 0o777).toBe(0o600);
  expect(setup.stdout).toContain('GRANT SELECT ON TABLE "PROD"."PUBLIC"."T" TO ROLE "HEADGATE";');
  expect(setup.stdout + setup.stderr).not.toContain((await readFile(keyFile, 'utf8')).split('\n')[10]);
  expect((await world.cli('snowflake', 'setup')).stdout).toBe(setup.stdout);
  await expectRemedy('DESCRIBE USER shows the key SHA256:');

  snowflake.users.get(source.user).publicKey = /RSA_PUBLIC_KEY = '(.*)'/.exec(setup.stdout)[1];
  const [check, preview] = await Promise.all([sync.cli('check'), sync.cli('preview', '--json')]);
  expect(check).toMatchObject({ status: 0, stdout: expect.stringContaining('changes are found by UPDATED_AT') });
  expect(check.stdout).toContain('9007199254740993');
  expect(preview.stdout).toBe('{"row":1,"record":{"external_id":"007","n":9007199254740993}}\n');

  for (const [change, remedy] of [
    [{ role: 'other' }, 'GRANT ROLE'],
    [{ warehouse: 'other' }, 'GRANT USAGE on it'],
  ]) {
    world.config.sources.warehouse = { ...source, ...change };
    await expectRemedy(remedy);
  }
  world.config.sources.warehouse = source;
  sync.settings.from.table = 'missing';
  await expectRemedy('SELECT on the table');
  snowflake.networkPolicy = [];
  await expectRemedy('network policy blocks 127.0.0.1');
});

test('a query loads into HCL CDP on a schedule', async ({ world }) => {
  const snowflake = await warehouse(
    world,
    `create table clicks (id number, action varchar, price number(10,2), updated_at timestamp_ltz);
    insert into clicks values (9007199254740993, 'buy', 1.10, '2026-01-01 00:00:00.000000001Z'), (1, 'skip', 0, '2026-01-01')`,
  );
  const cdp = await startHclCdp();
  world.cleanups.push(() => cdp.close());
  world.config.destinations.cdp = { type: 'hcl-cdp', url: cdp.url, apiKey: cdp.apiKey, passKey: cdp.passKey };
  const to = { userIdField: 'id', eventNameField: 'action', primaryIdentifier: 'identity' };
  const sync = await addSync(
    world,
    'main',
    { query: "select * from clicks where action = 'buy';" },
    { destination: 'cdp', dataType: undefined, ...to },
    { schedule: { every: '1s' } },
  );
  await world.up();
  await eventually(() => expect(cdp.count).toBe(1));
  expect(cdp.requests.at(-1).body).toBe(
    '{"type":"track","eventname":"buy","identity":"9007199254740993","properties":{"PRICE":1.10,"UPDATED_AT":"2026-01-01T00:00:00.000000001Z"}}',
  );
  await snowflake.sql("insert into clicks values (2, 'buy', 0, current_timestamp())");
  await eventually(async () =>
    expect((await sync.runs()).map(({ delivered }) => delivered).join('')).toMatch(/^10*100/),
  );
  expect(cdp.events.map(({ body }) => body.identity)).toEqual(['9007199254740993', '2']);
  await sync.cli('stop');
});

test('PostgreSQL gets each row once and exactly, even if the worker dies and the result expires', async ({ world }) => {
  const snowflake = await warehouse(
    world,
    `create table t (id number(18,0), total number(38,2), note variant, updated_at timestamp_ntz);
    insert into t select i, '123456789012345678901234567890.10', parse_json('{"n":9007199254740993}'),
      '2026-01-01 00:00:00.123456789' from range(20000) r(i)`,
    { partitionRows: 6000 },
  );
  const url = await createDatabase();
  world.config.destinations.pg = { type: 'postgres', url };
  const sync = await addSync(world, 'main', { table: 't' }, { destination: 'pg', dataType: undefined, table: 't' });
  snowflake.intercept = ({ query }) => (query.get('partition') === '2' ? new Promise(() => {}) : undefined);
  const worker = await world.up();
  await eventually(async () => expect(await query(url, 'select from t limit 1')).toHaveLength(1));
  await worker.end('SIGKILL');
  snowflake.expire();
  snowflake.intercept = undefined;
  await world.worker();

  const [expired, rest] = await sync.ended(2);
  expect([expired.status, rest.status, expired.delivered + rest.delivered]).toEqual(['superseded', 'success', 20000]);
  expect(await query(url, 'select count(*), count(distinct "ID") as ids from t')).toEqual([
    { count: '20000', ids: '20000' },
  ]);
  expect(
    await query(url, 'select "TOTAL" as total, "NOTE"::text as note, "UPDATED_AT" as updated_at from t where "ID" = 1'),
  ).toEqual([
    {
      total: '123456789012345678901234567890.10',
      note: '{"n": 9007199254740993}',
      updated_at: '2026-01-01T00:00:00.123456789',
    },
  ]);
  expect(await runNow(sync)).toMatchObject({ status: 'success', read: 0 });
});

test('rows in doubt are sent again only when a person says so', async ({ world }) => {
  const snowflake = await warehouse(world, `${LOG}; insert into t values ('doubt', ${EVENT}, '2026-01-01')`, {
    partitionRows: 75,
  });
  const to = { ...EVENTS, onDoubt: 'reject', resendWindow: 75 };
  const sync = await addSync(world, 'main', { table: 't', since: '2026-01-01' }, to);
  const { arrivals, repeats } = world.countArrivals();
  world.braze.intercept = ({ body }) => (body.includes('doubt') ? { connection: 'reset', applied: true } : undefined);
  const worker = await world.up();
  expect(await sync.ended()).toMatchObject([{ status: 'failed', errorCode: 'all_rejected' }]);
  world.braze.intercept = undefined;
  expect(await runNow(sync)).toMatchObject({ status: 'success', read: 0 });
  expect(await sync.rejects()).toMatchObject([{ code: 'in_doubt' }]);
  await expect(world.client.replay(sync.name)).rejects.toThrow('in doubt');
  await world.client.replay(sync.name, { yes: true });
  await sync.ended(3);
  expect(arrivals.get('doubt')).toBe(2);

  arrivals.clear();
  await snowflake.sql(`insert into t select 'u' || i, ${EVENT}, '2026-01-02' from range(600) r(i)`);
  const stall = world.stallAfter(0);
  await world.client.run(sync.name);
  await stall.reached;
  await worker.end('SIGKILL');
  stall.release();
  snowflake.expire();
  await world.worker();
  const held = (await sync.ended(5))[4];
  expect(held).toMatchObject({ status: 'held', errorCode: 'would_repeat' });
  await world.client.dismiss(sync.name, held.id);
  const inDoubt = Number(/Up to (\d+)/.exec(held.error)[1]);
  expect(await runNow(sync)).toMatchObject({ delivered: 600 - inDoubt });
  expect(repeats()).toBe(0);
});

test('late rows, dates, a table with no time, and a `since` that moves', async ({ world }) => {
  const snowflake = await warehouse(
    world,
    `${LOG}; create table days (external_id varchar, payload varchar, updated_at date);
    insert into t values ('u', '{"tier":"gold"}', '2026-01-01 10:05:00'), ('past', '{"n":1}', '2025-06-01');
    insert into t select 'other' || i, '{"n":1}', '2026-01-01 10:04:00' from range(5) r(i);
    insert into days values ('bad', '{', '2026-01-02');
    create table plain as select 'p' as external_id, '{"n":1}' as payload union all select 'q', '{'`,
    { partitionRows: 1 },
  );
  const quiet = { notify: { emails: [] } };
  const tiers = await addSync(world, 'tiers', { table: 't', since: '2026-01-01' }, {}, quiet);
  const days = await addSync(world, 'days', { table: 'days', since: '2026-01-01' }, {}, quiet);
  const plain = await addSync(world, 'plain', { table: 'plain' });
  const worker = await world.up();
  const [[failed]] = await Promise.all([days.ended(), tiers.ended(), plain.ended()]);

  await snowflake.sql(`insert into t values ('u', '{"tier":"silver"}', '2026-01-01 10:02:00')`);
  expect(await runNow(tiers)).toMatchObject({ read: 2 });
  expect(world.attributesOf('u')).toEqual({ tier: 'gold' });
  expect(await runNow(tiers)).toMatchObject({ read: 0 });

  await world.client.dismiss(days.name, failed.id);
  for (const day of ['02', '03', '02']) {
    await snowflake.sql(`insert into days values ('d${day}', '{"n":1}', '2026-01-${day}')`);
    expect(await runNow(days)).toMatchObject({ read: 1, delivered: 1 });
  }

  await world.mail(1);
  const again = await runNow(plain);
  expect(await plain.rejects()).toMatchObject([{ run: again.id }]);
  await snowflake.sql("insert into plain values ('r', '{')");
  const worse = await runNow(plain);
  await eventually(() => expect(world.smtp.mail.at(-1).text).toContain(worse.id));
  expect(world.smtp.mail.map(({ text }) => text).join()).not.toContain(again.id);

  await worker.end();
  tiers.settings.from.since = '2025-01-01';
  await world.save();
  expect(await world.client.backfill(tiers.name, { dryRun: true })).toMatchObject({ rows: 1 });
  tiers.settings.from.since = '2026-03-01';
  await world.save();
  await snowflake.sql(`insert into t values ('before', '{"n":1}', '2026-02-01'), ('after', '{"n":1}', '2026-03-01')`);
  await world.worker();
  expect(await runNow(tiers)).toMatchObject({ read: 1 });
  expect(world.attributesOf('after')).toEqual({ n: 1 });
});
