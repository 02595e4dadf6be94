import type { Demo } from './demo.ts';
import { brazeArrivals, heading, say, showArrivals } from './show.ts';

interface Step {
  readonly sql: readonly string[];
  readonly arrives: readonly object[];
}

const SYNCS = ['customers', 'closed-accounts'];
const TABLES = `
  create table customers (id integer, first_name varchar, title varchar, home_city varchar);
  create table closed_accounts (external_id varchar, updated_at timestamp_ntz)`;

const STORY: readonly Step[] = [
  {
    sql: ["insert into customers values (1, 'Noor', 'analyst', 'Leeds'), (2, 'Emil', 'baker', 'Graz')"],
    arrives: [
      { external_id: '1', first_name: 'Noor', title: 'analyst', home_city: 'Leeds' },
      { external_id: '2', first_name: 'Emil', title: 'baker', home_city: 'Graz' },
    ],
  },
  {
    sql: ["update customers set title = 'lead analyst' where id = 1"],
    arrives: [{ external_id: '1', title: 'lead analyst' }],
  },
  {
    sql: ['delete from customers where id = 2', "insert into closed_accounts values ('2', sysdate())"],
    arrives: [{ external_id: '2' }],
  },
];

export async function showSnowflake(demo: Demo): Promise<void> {
  const { snowflake, headgate } = demo;
  heading('5. Snowflake to Braze with changesOnly: an insert, an update that sends only the title, and a delete');
  await snowflake.sql(TABLES);
  for (const sync of SYNCS) await headgate.start(sync, { all: true });
  const syncNow = (): Promise<unknown> =>
    Promise.all(SYNCS.map((sync) => headgate.runAndWait(sync, { signal: demo.deadline() })));
  await syncNow();
  for (const { sql, arrives } of STORY) {
    const arrived = await brazeArrivals(demo, async () => {
      for (const statement of sql) {
        say(statement);
        await snowflake.sql(statement);
      }
      await syncNow();
    });
    showArrivals(arrived, arrives);
  }
}
