import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { stringify } from 'csv-stringify/sync';
import { type DataSet, rowOf, type Values } from './rows.ts';

export type Format = 'csv' | 'jsonl' | 'csv.gz' | 'parquet';

const ROWS_PER_PIECE = 5000;

/** The payload is JSON text in every format, as in Braze's own samples. */
function flatRow(data: DataSet, n: number): Values {
  const row = rowOf(data, n);
  return typeof row.payload === 'object' ? { ...row, payload: JSON.stringify(row.payload) } : row;
}

export function* textOf(data: DataSet, format: 'csv' | 'jsonl', first: number, last: number): Generator<string> {
  for (let from = first; from <= last; from += ROWS_PER_PIECE) {
    const rows = Array.from({ length: Math.min(ROWS_PER_PIECE, last - from + 1) }, (_, index) =>
      flatRow(data, from + index),
    );
    if (format === 'csv') yield stringify(rows, { header: from === first, cast: { boolean: String } });
    else yield rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  }
}

export async function writeRows(
  path: string,
  data: DataSet,
  format: Format,
  first = 1,
  last = data.rows,
): Promise<void> {
  if (format === 'csv' || format === 'jsonl')
    return pipeline(textOf(data, format, first, last), createWriteStream(path));
  const plain = `${path}.csv`;
  await writeRows(plain, data, 'csv', first, last);
  if (format === 'csv.gz') await pipeline(createReadStream(plain), createGzip(), createWriteStream(path));
  else {
    const duckdb = await (await DuckDBInstance.create()).connect();
    await duckdb.run('copy (from read_csv($plain, all_varchar = true)) to $path (format parquet)', { plain, path });
    duckdb.closeSync();
  }
  await rm(plain);
}
