import { type Case, race, requireEqual, whole } from '../case.ts';
import { Product } from '../product.ts';
import type { DataSet } from '../rows.ts';
import { type Measurement, run } from '../stage.ts';

const COLUMNS = {
  ...{ order_id: 'bigint', reference: 'text', customer: 'bigint', name: 'text', city: 'text', amount: 'numeric' },
  ...{ quantity: 'bigint', is_paid: 'boolean', ordered_at: 'text', tier: 'text' },
};
const NAMES = Object.keys(COLUMNS);
const DEFINITIONS = Object.entries(COLUMNS).map((column) => column.join(' '));
const CHECKSUM = `select count(*), sum(hashtext(concat_ws(',', ${NAMES}))) from orders`;

async function psql(url: string, ...commands: string[]): Promise<string> {
  return (await run('psql', [url, '-XAtq', '-v', 'ON_ERROR_STOP=1', ...commands.flatMap((command) => ['-c', command])]))
    .stdout;
}

/** The file into a new table, or into one that holds all its keys, beside what psql does with the same file on disk. */
export function table(mode: 'append' | 'upsert', { isFilled = false } = {}): Case {
  return async (stage, { rounds, scale, seed }) => {
    const data: DataSet = { shape: 'table', rows: Math.ceil(1_000_000 * scale), seed };
    const earlier = isFilled ? await stage.upload({ ...data, seed: seed + 1 }, 'csv') : undefined;
    const { folder, blobs, path } = await stage.upload(data, 'csv');
    const copyInto = (name: string, file = path): string =>
      `\\copy ${name} from '${file.replaceAll("'", "''")}' csv header`;
    const merge = `insert into orders select * from staging on conflict (order_id) do update set ${NAMES.map((name) => `${name} = excluded.${name}`)}`;
    const commands =
      mode === 'append'
        ? [copyInto('orders')]
        : ['create temp table staging (like orders)', copyInto('staging'), merge];
    let checksum = '';
    const contenders = {
      async psql(): Promise<Measurement> {
        const url = await stage.createDatabase();
        await psql(
          url,
          `create table orders (${DEFINITIONS}${mode === 'upsert' ? ', primary key (order_id)' : ''})`,
          ...(earlier ? [copyInto('orders', earlier.path)] : []),
          'checkpoint',
        );
        const startedAt = performance.now();
        await psql(url, ...commands);
        const seconds = (performance.now() - startedAt) / 1000;
        checksum = await psql(url, CHECKSUM, 'drop table orders');
        return { seconds };
      },
      async headgate(): Promise<Measurement> {
        const url = await stage.createDatabase();
        const to = { destination: 'pg', table: 'orders', mode, ...(mode === 'upsert' && { key: ['order_id'] }) };
        await using product = await Product.start(stage, {
          destinations: { pg: { type: 'postgres', url } },
          sync: { from: { folder: earlier ? '' : folder }, to },
        });
        if (earlier) await product.load(earlier.blobs);
        await psql(url, 'checkpoint');
        const measurement = await product.load(blobs);
        requireEqual("the table's checksum", await psql(url, CHECKSUM, 'drop table orders'), checksum);
        return measurement;
      },
    };
    const size = `${whole(data.rows)} rows, ${whole(Number(blobs[0]?.contentLength) / 1e6)} MB`;
    return [size, ...(await race(contenders, data.rows, 'rows', rounds))];
  };
}
