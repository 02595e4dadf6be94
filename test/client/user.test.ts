import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Headgate } from '../../src/index.ts';
import { openLedger } from '../../src/ledger/ledger.ts';
import { masked } from '../../src/prepare/conceal.ts';
import { folderWith } from '../support/folder.ts';

const CONFIG = `
sources: { lake: { type: azure-blob, account: acme, container: exports, accountKey: a2V5 } }
destinations:
  braze: { type: braze, url: "https://braze.example.com", apiKey: k, hashSalt: salt }
  cdp: { type: hcl-cdp, url: "https://cdp.example.com/v3/data", apiKey: k, passKey: p }
syncs:
  users:
    from: { source: lake, queue: users, folder: users/ }
    fields: { braze_id: { mask: hash } }
    to: { destination: braze, dataType: attributes, payload: columns }
  clicks:
    from: { source: lake, queue: clicks, folder: clicks/ }
    to: { destination: cdp, userIdField: visitor, eventNameField: event, primaryIdentifier: identity }
`;

const TABLES = `${CONFIG.replace('destinations:', 'destinations:\n  pg: { type: postgres, url: "postgres://127.0.0.1/none" }')}
  people:
    from: { source: lake, queue: people, folder: people/ }
    to: { destination: pg, table: people, mode: upsert, key: id }
  orders:
    from: { source: lake, queue: orders, folder: orders/ }
    to: { destination: pg, table: orders }
`;

/** A ledger in which the sync has one run, with these rejects. Text stands for a row that could not be split. */
async function rejected(sync, rows, config = CONFIG) {
  const folder = folderWith({ 'headgate.yaml': config });
  const ledger = await openLedger(join(folder, '.headgate/ledger.db'), { create: true });
  const client = new Headgate({ config: join(folder, 'headgate.yaml') });
  onTestFinished(() => Promise.all([ledger.close(), client.close()]));
  const [run] = await ledger.runs.queue(sync, 'event', [{ name: 'a.csv', etag: '1', modifiedAt: 0 }]);
  const texts = rows.map((row) =>
    typeof row === 'string' ? { raw: row, cells: null } : { raw: JSON.stringify(row), cells: JSON.stringify(row) },
  );
  await ledger.rejects.add(
    run,
    texts.map((text, index) => ({ row: index + 1, code: 'c', message: 'm', ...text })),
  );
  const rowsOf = async (user) => (await Array.fromAsync(client.rejects(sync, { user }))).map(({ row }) => row);
  return { ledger, client, run, rowsOf };
}

test('a user is found by a whole identifier, in the columns that identify', async () => {
  const { rowsOf } = await rejected('users', [
    { ' External_ID ': '42' },
    { external_id: 42 },
    { external_id: '420', age: '42' },
    { braze_id: { masked: masked('42', 'salt') } },
    '42,too,many',
    'u42,4.42,42-1',
    { email: 'Ann@Example.com' },
    { external_id: '%_' },
    { external_id: '山田' },
  ]);
  expect(await rowsOf('42')).toEqual([1, 2, 4, 5]);
  expect(await rowsOf('ann@example.com')).toEqual([7]);
  expect(await rowsOf('%_')).toEqual([8]);
  expect(await rowsOf('山田')).toEqual([9]);
  await expect(rowsOf(' ')).rejects.toThrow('cannot be empty');
});

test("forget blanks the replies that quote a user, and keeps others' rows and replies", async () => {
  const { ledger, client, run, rowsOf } = await rejected('clicks', [
    { visitor: 'u1' },
    { visitor: 'u2', friend: 'u1' },
  ]);
  const reply = (message, index) => ({ row: index + 1, at: 0, statusCode: 400, isSuccess: false, message, id: '' });
  await ledger.tracking.add(run, ['Unknown user u1.', 'Unknown user u10.'].map(reply));
  expect(await client.forget(['u1'], { yes: true })).toEqual({ rejects: 1, replayRows: 0, replies: 1, memories: 0 });
  expect(await rowsOf(undefined)).toEqual([2]);
  expect((await Array.fromAsync(ledger.tracking.of(run))).map(({ message }) => message)).toEqual([
    '',
    'Unknown user u10.',
  ]);
});

test('in a table, a user is found by the key or by a named column, and never by any other cell', async () => {
  const rows = [{ id: 42 }, { id: 1, amount: 42 }, { id: 2, buyer: 42 }];
  expect(await (await rejected('people', rows, TABLES)).rowsOf('42')).toEqual([1]);
  const { client, rowsOf } = await rejected('orders', rows, TABLES);
  await expect(client.forget(['42'], { yes: true })).rejects.toThrow('--column');
  await client.forget(['42'], { yes: true, column: ['buyer'] });
  expect(await rowsOf(undefined)).toEqual([1, 2]);
});
