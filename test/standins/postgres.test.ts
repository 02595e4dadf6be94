import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { startPostgres } from '../../standins/postgres.ts';

async function query(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

test('serves separate databases, with time zones and PL/pgSQL, until it is closed', async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.close);
  const [first, second] = await Promise.all([postgres.createDatabase(), postgres.createDatabase()]);
  await query(first, "DO $$ BEGIN CREATE TABLE t AS SELECT timestamptz '2026-01-01 01:00 Europe/Berlin' AS at; END $$");
  expect(await query(first, 'SELECT at::text FROM t')).toEqual([{ at: '2026-01-01 00:00:00+00' }]);
  await expect(query(second, 'SELECT * FROM t')).rejects.toThrow('does not exist');
  await postgres.close();
  await expect(query(postgres.url, 'SELECT 1')).rejects.toThrow('ECONNREFUSED');
});
