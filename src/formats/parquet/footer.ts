import { type ColumnMetaData, parquetMetadata, parquetSchema } from 'hyparquet';
import type { Bytes } from '../../rows/input.ts';
import { MB, refusal } from '../limits.ts';
import { corrupt, decoding } from './faults.ts';
import type { ColumnChunk } from './page-reader.ts';
import { fieldsOf, type SchemaNode } from './schema.ts';

export interface RowGroup {
  /** How many rows lie before it. */
  readonly before: number;
  readonly rows: number;
  /** One for each leaf of the schema. */
  readonly chunks: readonly ColumnChunk[];
}

export interface Footer {
  readonly fields: readonly SchemaNode[];
  readonly groups: readonly RowGroup[];
}

const PART = 'its footer';
const USUAL_FOOTER_BYTES = MB / 2;
/** Parsed, a footer takes about fifteen times its size. */
const MAX_FOOTER_BYTES = 32 * MB;

async function footerBytes(file: Bytes): Promise<Uint8Array> {
  const tailLength = Math.min(file.size, USUAL_FOOTER_BYTES);
  const tail = Buffer.from(await file.read(file.size - tailLength, tailLength));
  if (tailLength < 12 || tail.toString('latin1', tailLength - 4) !== 'PAR1') throw corrupt(PART);
  const length = tail.readUInt32LE(tailLength - 8) + 8;
  if (length > file.size) throw corrupt(PART);
  if (length > MAX_FOOTER_BYTES) {
    throw refusal({
      code: 'parquet_footer_too_large',
      message: `The Parquet footer is larger than ${MAX_FOOTER_BYTES / MB} MB, which is the limit. Export the file with fewer, larger row groups, or split it.`,
    });
  }
  if (length <= tailLength) return tail;
  return Buffer.concat([await file.read(file.size - length, length - tailLength), tail]);
}

function chunkOf(column: ColumnMetaData | undefined, fileSize: number): ColumnChunk {
  if (column === undefined) throw corrupt(PART);
  // Some writers give 0 for "no dictionary".
  const start = Number(column.dictionary_page_offset || column.data_page_offset);
  const end = start + Number(column.total_compressed_size);
  if (!(start >= 0 && start <= end && end <= fileSize)) throw corrupt(PART);
  return { start, end, codec: column.codec, entries: Number(column.num_values) };
}

export async function readFooter(file: Bytes): Promise<Footer> {
  const bytes = await footerBytes(file);
  return decoding(PART, () => {
    const metadata = parquetMetadata(bytes, { geoparquet: false });
    if (metadata.schema.some(({ name }) => typeof name !== 'string')) throw corrupt(PART);
    const groups: RowGroup[] = [];
    let before = 0;
    for (const { num_rows, columns } of metadata.row_groups) {
      const rows = Number(num_rows);
      if (!(rows >= 0)) throw corrupt(PART);
      if (rows > 0)
        groups.push({ before, rows, chunks: columns.map(({ meta_data }) => chunkOf(meta_data, file.size)) });
      before += rows;
    }
    // Old writers leave the total at 0.
    if (metadata.num_rows > 0n && Number(metadata.num_rows) !== before) throw corrupt(PART);
    return { fields: fieldsOf(parquetSchema(metadata)), groups };
  });
}
