import { placeOf } from '../config/config.ts';
import type { Sync } from '../config/sync.ts';
import { Fault } from '../fault.ts';
import type { FileContent } from '../prepare/content.ts';
import type { Table } from '../rows/table.ts';
import type { QuerySource } from '../sources/query-source.ts';
import type { FileSource, StoredFile } from '../sources/source.ts';
import { ResultTable } from './result-table.ts';

/** A blob that is only looked at: for a preview, or as a reference. */
export function blobContent({ format }: Sync, source: FileSource, file: StoredFile, signal: AbortSignal): FileContent {
  async function read(offset: number, length: number): Promise<Uint8Array> {
    const bytes = await source.read(file, offset, length, signal);
    if (!bytes) throw new Fault('wait', 'blob_overwritten', `${file.name} changed while it was being read.`);
    return bytes;
  }
  return { name: file.name, format, bytes: { size: file.size, read } };
}

/** The first rows of a table, for a preview. */
export async function queryContent(source: QuerySource, rows: number, signal: AbortSignal): Promise<Table> {
  const result = await source.query({}, signal, rows);
  return new ResultTable(result, { page: (index) => source.page(result, index, signal) });
}

/** Its name may be given with or without the sync's folder. */
export async function referenceContent(
  sync: Sync,
  source: FileSource,
  signal: AbortSignal,
): Promise<FileContent | undefined> {
  const name = sync.referenceFile;
  if (name === undefined) return undefined;
  const file = (await source.inspect(name, signal)) ?? (await source.inspect(placeOf(sync).folder + name, signal));
  if (!file)
    throw new Fault(
      'wait',
      'reference_missing',
      `The referenceFile ${name} is not in the container. Upload it, or correct its name.`,
    );
  return blobContent(sync, source, file, signal);
}
