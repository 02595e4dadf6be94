import { expect, test } from 'vitest';
import { postgres } from '../../src/destinations/postgres/index.ts';
import { reading, targetOf } from './loading.ts';

async function offline(input, options = {}) {
  const { surveyor, prepare } = reading(input, options);
  const plan = await postgres.offlinePlan(targetOf(options.to), surveyor);
  const { encoder, chunks } = await prepare(plan);
  const columns = postgres.schema(plan).filter(({ notes }) => !notes.includes('system'));
  return {
    types: Object.fromEntries(columns.map(({ name, type, notes }) => [name, type || notes[0]])),
    records: chunks.flatMap(({ records }) => records.map(encoder.show)),
    rejects: chunks.flatMap(({ rejects }) => rejects.map(({ code }) => code)),
  };
}

test('only what is surely a number or a boolean stops being text', async () => {
  const { types, records } = await offline(
    'n,price,ok,zip,card,phone,power,day,mixed,none\n1,2,true,01220,4111111111111111,+1555,1e5,2026-01-02,1,\n-2,0.10,FALSE,10115,1,2,3,2026-01-03,N/A,\n',
  );
  expect(Object.values(types)).toEqual(['bigint', 'numeric', 'boolean', ...Array(7).fill('text')]);
  expect(records[1]).toBe(
    '{"n":-2,"price":0.10,"ok":false,"zip":"10115","card":"1","phone":"2","power":"3","day":"2026-01-03","mixed":"N/A","none":null}',
  );
});

test('`fields` gives types, and times with nanoseconds stay text', async () => {
  const fields = { a: { type: 'timestamp', format: 'dd/MM/yyyy' }, b: { type: 'timestamp' }, c: { type: 'json' } };
  const { types, records } = await offline('a,b,c\n03/04/2026,2026-01-01T00:00:00.000000001Z,"""x"""\n', { fields });
  expect(types).toEqual({ a: 'timestamp with time zone', b: 'text', c: 'jsonb' });
  expect(records).toEqual(['{"a":"2026-04-03","b":"2026-01-01T00:00:00.000000001Z","c":"x"}']);
});

test('a hash is Base64(SHA-256(value + salt)), and null stays null', async () => {
  const fields = { email: { mask: 'hash' } };
  expect((await offline('{"email":"a@example.com"}\n{"email":null}\n', { fields })).records).toEqual([
    '{"email":"gHcXEizDlUmdWIAdlLf1+TEJ+GwiKlYKYk3OW9XJoVc="}',
    '{"email":null}',
  ]);
});

test('a reference file sets the types, and says which fields are new', async () => {
  const options = { reference: 'id,zip\n1,01220\n', to: { newFields: 'ignore' } };
  expect(await offline('zip,extra,id\n10115,x,1\n10115,x,N/A\n', options)).toEqual({
    types: { id: 'bigint', zip: 'text', extra: 'ignored' },
    records: ['{"zip":"10115","id":1}'],
    rejects: ['invalid_number'],
  });
});

test.each([
  [`${'é'.repeat(32)}a,${'é'.repeat(32)}b\n1,2\n`, {}, 'column_name_collision'],
  ['1,ann@example.com\n2,bob@example.com\n', {}, 'missing_header'],
  ['1,2026-01-01 09:00:00\n2,2026-01-01 10:00:00\n', {}, 'missing_header'],
  ['id,_File\n1,2\n', {}, 'reserved_column'],
  ['id,xmin\n1,2\n', {}, 'reserved_column'],
  ['{"a\\u0000":1}\n', {}, 'invalid_column_name'],
  ['a,b\n1,2\n', { mode: 'upsert', key: ['id'] }, 'missing_column'],
])('the columns of %j fail the run', async (input, to, code) => {
  await expect(offline(input, { to })).rejects.toMatchObject({ kind: 'fail', code });
});

test.each([
  [{ mode: 'upsert' }, 'key'],
  [{ key: ['id'] }, 'key'],
  [{ mode: 'upsert', key: 'id', onFileChange: 'replace' }, 'onFileChange'],
  [{ table: 'x'.repeat(64) }, 'table'],
  [{ table: 'sales.orders' }, 'table'],
])('the settings %j are refused', (settings, key) => {
  expect(postgres.target.safeParse({ table: 't', ...settings }).error.issues[0].path).toEqual([key]);
});

test.each([
  'postgres://u:12/secret@host/db',
  'postgres://u:12?secret@host/db',
  'postgres://u:#secret@host/db',
  'secret',
])('the URL %s is refused without being shown', (url) =>
  expect(postgres.connection.safeParse({ url }).error.message).not.toContain('secret'),
);

test.each([
  ['Orders of May\nid,v\n1,x\n', {}, []],
  ['id,v\n7,8,9\n1,x\n', {}, ['wrong_cell_count']],
  ['id,v,\n1,x,\n2,y,z\n', {}, ['unnamed_cell']],
  ['id;v;a;b\n1;x;y;z\n', { reference: 'id,v\n1,x\n', to: { newFields: 'ignore' } }, []],
])('the header of %j is found', async (input, options, codes) => {
  expect(await offline(input, options)).toMatchObject({ records: ['{"id":1,"v":"x"}'], rejects: codes });
});
