import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test, vi } from 'vitest';
import { valueReader } from '../../src/sources/snowflake/cells.ts';
import { snowflakeConnection, snowflakeSelection } from '../../src/sources/snowflake/config.ts';
import { signToken } from '../../src/sources/snowflake/key.ts';
import { readAll, signal, snowflake, sourceOf, useSnowflake } from './support.ts';

useSnowflake(
  "create table t as select 'secret' || i as id, '2026-01-01'::timestamp_ntz as updated_at from range(5) r(i)",
);

const table = { table: 't' };

test('202s and 429s are ridden out', async () => {
  Object.assign(snowflake, { polls: 2, throttle: 2, partitionRows: 2 });
  expect((await readAll(sourceOf(table))).rows).toHaveLength(5);
  expect(snowflake.throttle).toBe(0);
});

test('a statement whose reply is lost does not run twice', async () => {
  const { length } = snowflake.statements;
  snowflake.intercept = async (_, answer) => {
    snowflake.intercept = undefined;
    await answer();
    return 'reset';
  };
  await sourceOf(table).now(signal);
  expect(snowflake.statements).toHaveLength(length + 1);
});

test('a statement that is given up is cancelled', async () => {
  snowflake.polls = Infinity;
  const { length } = snowflake.statements;
  const giveUp = new AbortController();
  const running = sourceOf(table).query({}, giveUp.signal);
  await vi.waitFor(() => expect(snowflake.statements).toHaveLength(length + 1));
  giveUp.abort();
  await expect(running).rejects.toThrow('aborted');
  expect(snowflake.statements.at(-1).cancelled).toBe(true);
});

test.each([
  ['snowflake_incomplete', 'partition', (body) => ({ status: 200, body: { data: body.data.slice(1) } })],
  ['snowflake_result_too_large', 'poll', (body) => ({ status: 200, body: { ...body, code: '391908' } })],
  ['snowflake_timeout', 'poll', () => ({ status: 408 })],
  ['snowflake_refused', 'submit', () => ({ status: 302 })],
])('%s waits, and is never taken for a whole result', async (code, at, replace) => {
  snowflake.intercept = async ({ kind }, answer) => (kind === at ? replace((await answer()).body) : undefined);
  await expect(readAll(sourceOf(table))).rejects.toMatchObject({ kind: 'wait', code });
});

test("a running statement's error is not quoted, since it holds a row's value", async () => {
  const fault = await readAll(sourceOf({ query: 'select id::number as n from t' })).catch((error) => error);
  expect(fault).toMatchObject({ code: 'snowflake_query_failed', message: expect.not.stringContaining('secret') });
});

test.each([
  [{ table: 't', updatedAt: 'nope' }, 'There is no column nope among ID, UPDATED_AT'],
  [{ table: 't', updatedAt: 'id' }, 'The column ID is TEXT'],
  [{ query: 'select nope from t' }, "Correct the sync's query"],
])('%j is refused with its cause', async (selection, cause) => {
  await expect(readAll(sourceOf(selection))).rejects.toThrow(cause);
});

test.each([
  ['timestamp_tz', '1616173619.000000001 1500', '2021-03-19T18:06:59.000000001+01:00'],
  ['timestamp_tz', '1616173619.000000000 1110', '2021-03-19T11:36:59-05:30'],
  ['timestamp_ntz', '-0.25', '1969-12-31T23:59:59.750'],
  ['array', '[\n  undefined,\n  NaN,\n  "undefined"\n]', '[null,"NaN","undefined"]'],
])('the %s cell %j is read', (type, cell, text) => {
  expect(valueReader({ name: 'V', type })(cell).text).toBe(text);
});

test('a timestamp in an undocumented form is refused, not guessed', () => {
  expect(() => valueReader({ name: 'V', type: 'timestamp_ntz' })('1616173619000000000')).toThrow('unknown form');
});

test.each([{ query: 'delete from t' }, { query: 'select 1; drop table t' }, { table: 't; drop table t' }, {}])(
  'the selection %j is a config error',
  (selection) => expect(snowflakeSelection.safeParse(selection).success).toBe(false),
);

describe('keys', () => {
  const { privateKey: key, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });

  test.each([
    ['myorg-acct', 'MYORG-ACCT'],
    ['xy12345.us-east-2.aws', 'XY12345'],
  ])('the account %s signs in as %s', (account, claim) => {
    const token = signToken(snowflakeConnection.parse({ ...snowflake.connection, account, user: 'me' }), key);
    expect(JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).sub).toBe(`${claim}.ME`);
  });

  test('an encrypted key, given on one line, needs its passphrase', async () => {
    const pem = key.export({ type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase: 'open' });
    const connection = { user: 'other', privateKeyPath: undefined, privateKey: pem.replaceAll('\n', '\\n') };
    snowflake.users.set('OTHER', {
      publicKey: publicKey.export({ type: 'spki', format: 'der' }).toString('base64'),
      roles: ['HEADGATE'],
    });
    expect(() => sourceOf(table, { ...connection, privateKeyPassphrase: 'shut' })).toThrow('privateKeyPassphrase');
    expect(() => sourceOf(table, connection)).toThrow('privateKeyPassphrase');
    expect((await readAll(sourceOf(table, { ...connection, privateKeyPassphrase: 'open' }))).rows).toHaveLength(5);
  });
});
