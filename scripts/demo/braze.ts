import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { pollUntil } from '../../src/waiting.ts';
import type { Demo } from './demo.ts';
import { brazeArrivals, expectSame, heading, lines, say, showArrivals, showRun } from './show.ts';

interface Example {
  readonly sync: string;
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly arrives: readonly object[];
  readonly rejected?: number;
}

const TIME = '2026-04-03T09:30:00Z';
const PURCHASE = { external_id: '007', product_id: 'kettle', currency: 'EUR', price: 39.5, time: TIME };

const SAMPLES: readonly Example[] = [
  {
    sync: 'attributes',
    name: 'people.csv',
    bytes: lines(
      'EXTERNAL_ID,PAYLOAD',
      '007,"{""first_name"":""Zoë"",""tier"":""gold""}"',
      '008,"{""first_name"":""Ravi"",""tier"":""silver""}"',
    ),
    arrives: [
      { external_id: '007', first_name: 'Zoë', tier: 'gold' },
      { external_id: '008', first_name: 'Ravi', tier: 'silver' },
    ],
  },
  {
    sync: 'events',
    name: 'logins.jsonl',
    bytes: lines(`{"external_id":"007","payload":{"name":"logged_in","time":"${TIME}"}}`),
    arrives: [{ external_id: '007', name: 'logged_in', time: TIME }],
  },
  {
    sync: 'purchases',
    name: 'sales.parquet',
    bytes: new Uint8Array(
      parquetWriteBuffer({ columnData: Object.entries(PURCHASE).map(([name, value]) => ({ name, data: [value] })) }),
    ),
    arrives: [PURCHASE],
  },
  {
    sync: 'catalog',
    name: 'products.csv.gz',
    bytes: gzipSync(lines('id,name,price', 'kettle,"Kettle, 1.5 l",39.5')),
    arrives: [{ id: 'kettle', name: 'Kettle, 1.5 l', price: 39.5 }],
  },
  {
    sync: 'canvas-triggers',
    name: 'welcome.jsonl',
    bytes: lines('{"external_id":"007","properties":{"coupon":"HELLO10"}}'),
    arrives: [{ external_user_id: '007', context: { coupon: 'HELLO10' } }],
  },
  {
    sync: 'user-deletes',
    name: 'leavers.csv',
    bytes: lines('EXTERNAL_ID', '008'),
    arrives: [{ external_id: '008' }],
  },
];

const BAD_ROWS: Example = {
  sync: 'attributes',
  name: 'bad-rows.csv',
  bytes: lines('EXTERNAL_ID,PAYLOAD', ',"{""tier"":""gold""}"', '009,"{""tier"":""bronze""}"', '010,tier=gold'),
  arrives: [{ external_id: '009', tier: 'bronze' }],
  rejected: 2,
};

async function showSample(demo: Demo, { sync, name, bytes, arrives, rejected = 0 }: Example): Promise<void> {
  const arrived = await brazeArrivals(demo, async () => {
    const run = await demo.load(sync, name, bytes, demo.deadline());
    await showRun(demo, run);
    expectSame('The count of delivered and rejected rows', [run.delivered, run.rejected], [arrives.length, rejected]);
  });
  showArrivals(arrived, arrives);
}

async function showEmail({ sandbox: { smtp }, deadline }: Demo): Promise<void> {
  const mail = await pollUntil(async () => smtp.mail[0], 100, deadline());
  if (!mail) throw new Error('No email told of the rejected rows.');
  const { recipients, subject, text = '' } = mail;
  say(`Email to ${recipients.join(', ')}: ${subject}`);
  for (const line of text.split('\n')) if (line) say(`| ${line}`, 2);
  expectSame('Whether the email names the file', text.includes(BAD_ROWS.name), true);
}

export async function showBraze(demo: Demo): Promise<void> {
  heading('1. Azure Blob Storage to Braze, as each file lands (→ is what arrived)');
  for (const sample of SAMPLES) await showSample(demo, sample);
  heading('2. Bad rows are set aside, and the rest loads');
  await showSample(demo, BAD_ROWS);
  await showEmail(demo);
}
