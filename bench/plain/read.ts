import { createPublicKey, hash, sign } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { BlobClient } from '@azure/storage-blob';
import { parse } from 'csv-parse';
import { parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';

export type SnowflakeLogin = Record<
  'url' | 'account' | 'user' | 'privateKeyPath' | 'warehouse' | 'database' | 'schema',
  string
>;

export async function* blobRows(blob: BlobClient): AsyncGenerator<Iterable<unknown> | AsyncIterable<unknown>> {
  if (blob.name.endsWith('.parquet')) return yield* parquetRows(blob);
  const body = (await blob.download()).readableStreamBody as Readable;
  const input = blob.name.endsWith('.gz') ? body.pipe(createGunzip()) : body;
  yield blob.name.endsWith('.jsonl') ? createInterface({ input }) : input.pipe(parse({ columns: true }));
}

async function* parquetRows(blob: BlobClient): AsyncGenerator<unknown[]> {
  const file = new Uint8Array(await blob.downloadToBuffer()).buffer;
  const metadata = await parquetMetadataAsync(file);
  let rowEnd = 0;
  for (const group of metadata.row_groups) {
    const rowStart = rowEnd;
    rowEnd += Number(group.num_rows);
    yield parquetReadObjects({ file, metadata, compressors, rowStart, rowEnd });
  }
}

function tokenOf({ account, user, privateKeyPath }: SnowflakeLogin): string {
  const key = readFileSync(privateKeyPath);
  const fingerprint = hash('sha256', createPublicKey(key).export({ type: 'spki', format: 'der' }), 'base64');
  const [sub, iat] = [`${account.toUpperCase()}.${user}`, Math.floor(Date.now() / 1000)];
  const parts = [{ alg: 'RS256' }, { sub, iss: `${sub}.SHA256:${fingerprint}`, iat, exp: iat + 60 }];
  const unsigned = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  return `${unsigned}.${sign('sha256', Buffer.from(unsigned), key).toString('base64url')}`;
}

export async function* snowflakeRows(login: SnowflakeLogin, table: string): AsyncGenerator<unknown[]> {
  const { url, warehouse, database, schema } = login;
  async function call(path: string, body?: string): Promise<Record<string, never>> {
    const headers = { authorization: `Bearer ${tokenOf(login)}`, 'content-type': 'application/json' };
    const reply = await fetch(`${url}/api/v2/statements${path}`, { method: body ? 'POST' : 'GET', headers, body });
    if (!reply.ok) throw new Error(await reply.text());
    const json = (await reply.json()) as Record<string, never>;
    return reply.status === 202 ? call(`/${json.statementHandle}`) : json;
  }
  const statement = `select external_id, payload from ${table} order by updated_at`;
  const first = await call('', JSON.stringify({ statement, warehouse, database, schema }));
  const { partitionInfo } = first.resultSetMetaData as unknown as { partitionInfo: unknown[] };
  for (const index of partitionInfo.keys()) {
    const { data } = index === 0 ? first : await call(`/${first.statementHandle}?partition=${index}`);
    yield (data as unknown as string[][]).map(([external_id, payload]) => ({ external_id, payload }));
  }
}
