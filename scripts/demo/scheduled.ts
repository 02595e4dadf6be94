import { hash } from 'node:crypto';
import pg from 'pg';
import type { Demo } from './demo.ts';
import { expectSame, heading, lines, say, showArrivals, showRun } from './show.ts';

const HEADER = 'order_id,email,status';
const ORDERS = {
  'day-1.csv': lines(HEADER, '1001,zoe@example.com,placed', '1002,ravi@example.com,placed'),
  'day-2.csv': lines(HEADER, '1001,zoe@example.com,shipped'),
};

export async function showPostgres(demo: Demo): Promise<void> {
  heading('3. A scheduled sync into PostgreSQL: upsert by order_id, with email masked');
  if (!demo.database) return say('Skipped, because PostgreSQL (initdb) is not on PATH.');
  const { url, hashSalt } = demo.database;
  for (const [name, bytes] of Object.entries(ORDERS)) {
    await showRun(demo, await demo.load('orders', name, bytes, demo.deadline()));
  }
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query('SELECT order_id, status, email FROM orders').finally(() => client.end());
  const masked = (email: string): string => hash('sha256', email + hashSalt, 'base64');
  say(`The table, in ${url}:`);
  showArrivals(rows, [
    { order_id: '1001', status: 'shipped', email: masked('zoe@example.com') },
    { order_id: '1002', status: 'placed', email: masked('ravi@example.com') },
  ]);
}

export async function showHclCdp(demo: Demo): Promise<void> {
  heading('4. A scheduled sync into HCL CDP, with a tracking record for each event');
  const clicks = lines('user_id,event,sku', '007,cart_add,kettle');
  await showRun(demo, await demo.load('clicks', 'clicks.csv', clicks, demo.deadline()));
  showArrivals(
    demo.cdp.events.map(({ body }) => body),
    [{ type: 'track', eventname: 'cart_add', identity: '007', properties: { sku: 'kettle' } }],
  );
  const records = await Array.fromAsync(demo.headgate.tracking('clicks'));
  for (const { row, status_message, statusCode, id } of records) {
    say(`tracked row ${row}: ${status_message}, ${statusCode}, id ${id}`, 2);
  }
  const idsOf = (items: readonly { id: string }[]): string[] => items.map(({ id }) => id);
  expectSame('The list of tracked ids', idsOf(records), idsOf(demo.cdp.events));
}
