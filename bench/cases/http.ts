import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { startSnowflake } from '../../standins/snowflake/index.ts';
import { type Case, race, requireEqual, whole } from '../case.ts';
import type { Format } from '../files.ts';
import type { PlainJob } from '../plain/main.ts';
import { Product } from '../product.ts';
import { type DataSet, rowOf } from '../rows.ts';
import type { Measurement, Stage } from '../stage.ts';

interface Work extends Omit<DataSet, 'seed'> {
  readonly format?: Format;
  readonly to?: PlainJob['to'];
  readonly parts?: number;
  readonly hasPostgresLedger?: boolean;
}

const ROWS_PER_INSERT = 5000;
const ATTRIBUTES = { dataType: 'attributes' };
const TARGETS = {
  attributes: ATTRIBUTES,
  columns: { ...ATTRIBUTES, payload: 'columns' },
  events: { dataType: 'events' },
  catalog: { dataType: 'catalog', catalog: 'items' },
  'user-deletes': { dataType: 'user-deletes', maxDeletes: 100_000_000 },
  cdp: { destination: 'cdp', userIdField: 'user_id', eventNameField: 'event', primaryIdentifier: 'identity' },
};

async function verified(
  { receiver }: Stage,
  data: DataSet,
  send: () => Promise<Measurement>,
  rows = data.rows,
): Promise<Measurement> {
  await receiver.expect({ data });
  const measurement = await send();
  await receiver.verify(rows);
  return measurement;
}

/** Files to Braze or HCL CDP, beside the plain script. */
export function files({ shape, rows, format = 'csv', to = 'attributes', parts, hasPostgresLedger }: Work): Case {
  return async (stage, { rounds, scale, seed }) => {
    const data = { shape, rows: Math.ceil(rows * scale), seed };
    const { folder, blobs } = await stage.upload(data, format, parts);
    const arriving = shape === 'broken' ? 0 : data.rows;
    const from = { connectionString: stage.azurite.connectionString, folder };
    const job: PlainJob = { from, to, url: stage.receiver.url, inFlight: shape === 'same-user' ? 1 : undefined };
    async function headgate(): Promise<Measurement> {
      const top = hasPostgresLedger ? { ledger: await stage.createDatabase() } : {};
      await using product = await Product.start(stage, { top, sync: { from: { folder }, to: TARGETS[to] } });
      const result = await product.load(blobs);
      requireEqual(
        'rows read',
        result.runs.reduce((sum, { read }) => sum + read, 0),
        data.rows,
      );
      return result;
    }
    const contenders = {
      'plain script': () => verified(stage, data, () => stage.plain('main.ts', job), arriving),
      headgate: () => verified(stage, data, headgate, arriving),
    };
    const megabytes = blobs.reduce((sum, { contentLength }) => sum + contentLength, 0) / 1e6;
    return [
      `${whole(data.rows)} rows, ${megabytes.toFixed(1)} MB`,
      ...(await race(contenders, data.rows, 'rows', rounds)),
    ];
  };
}

export const rateLimited: Case = async (stage, { scale, seed }) => {
  const data: DataSet = { shape: 'narrow', rows: Math.ceil(2_000_000 * scale), seed };
  const { folder, blobs } = await stage.upload(data, 'csv');
  await stage.receiver.expect({ data, latencyMs: 100, rateLimit: { requests: 3000, perMs: 3000 } });
  await using product = await Product.start(stage, {
    braze: { rateLimit: undefined },
    sync: { from: { folder }, to: ATTRIBUTES },
  });
  const { seconds } = await product.load(blobs);
  const { requests, refused, firstAt, lastAt } = await stage.receiver.verify(data.rows);
  const share = (time: number): string => `${((data.rows / time / 75_000) * 100).toFixed(1)}% of the limit`;
  return [
    `${whole(data.rows)} rows: ${share(seconds)} from the event, ${share((lastAt - firstAt) / 1000)} from the first request`,
    `${refused} of ${whole(requests)} requests answered 429`,
  ];
};

export const changesOnly: Case = async (stage, { rounds, scale, seed }) => {
  const data: DataSet = { shape: 'wide', rows: Math.ceil(1_000_000 * scale), seed };
  const { folder, blobs } = await stage.upload(data, 'csv');
  const start = (changesOnly: boolean): Promise<Product> =>
    Product.start(stage, { sync: { from: { folder }, to: { ...ATTRIBUTES, changesOnly } } });
  let [product, ledgerBytes]: [Product | undefined, number] = [undefined, 0];
  const contenders = {
    'without it': () =>
      verified(stage, data, async () => {
        await using plain = await start(false);
        return await plain.load(blobs);
      }),
    'first send': () =>
      verified(stage, data, async () => {
        product = await start(true);
        return product.load(blobs);
      }),
    async 'unchanged re-send'(): Promise<Measurement> {
      await using primed = product as Product;
      const again = (): Promise<Measurement> =>
        primed.measure(1, () => primed.client.backfill(primed.name, { reload: true, yes: true }));
      const measurement = await verified(stage, data, again, 0);
      requireEqual('rows unchanged', (await primed.client.runs(primed.name)).at(-1)?.unchanged, data.rows);
      ledgerBytes = (await stat(join(primed.folder, '.headgate/ledger.db'))).size;
      return measurement;
    },
  };
  const lines = await race(contenders, data.rows, 'rows', rounds);
  return [`${whole(data.rows)} users with 20 attributes; the ledger takes ${whole(ledgerBytes / 1e6)} MB`, ...lines];
};

export const snowflake: Case = async (stage, { rounds, scale, seed }) => {
  const data: DataSet = { shape: 'narrow', rows: Math.ceil(1_000_000 * scale), seed };
  const server = await startSnowflake();
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(() => server.close());
  await server.sql('create table users (external_id varchar, payload varchar, updated_at timestamp_ntz)');
  for (let first = 1; first <= data.rows; first += ROWS_PER_INSERT) {
    const rows = Array.from({ length: Math.min(ROWS_PER_INSERT, data.rows - first + 1) }, (_, index) => {
      const { external_id, payload } = rowOf(data, first + index);
      return `${external_id}|${JSON.stringify(payload)}|${new Date(1_767_225_600_000 + (first + index) * 1000).toISOString()}`;
    });
    const cells = "split_part(line, '|', 1), split_part(line, '|', 2), split_part(line, '|', 3)::timestamp_ntz";
    await server.sql(
      `insert into users select ${cells} from (select unnest(string_split('${rows.join('~')}', '~')) as line)`,
    );
  }
  const job: PlainJob = {
    from: { snowflake: server.connection, table: 'users' },
    to: 'attributes',
    url: stage.receiver.url,
  };
  async function headgate(): Promise<Measurement> {
    await server.sql('create or replace view feed as select * from users where false');
    const sync = { from: { source: 'warehouse', table: 'feed' }, to: ATTRIBUTES, schedule: { cron: '0 0 29 2 *' } };
    await using product = await Product.start(stage, { sources: { warehouse: server.connection }, sync });
    await product.ended(1);
    await server.sql('create or replace view feed as select * from users');
    return await product.measure(1, () => product.client.run(product.name));
  }
  const contenders = {
    'plain script': () => verified(stage, data, () => stage.plain('main.ts', job)),
    headgate: () => verified(stage, data, headgate),
  };
  return [`${whole(data.rows)} rows`, ...(await race(contenders, data.rows, 'rows', rounds))];
};
