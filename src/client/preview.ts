import { type FileHandle, open } from 'node:fs/promises';
import type { Sync } from '../config/sync.ts';
import { DESTINATIONS } from '../destinations/connectors.ts';
import { Fault, messageOf, type Problem, UsageError } from '../fault.ts';
import type { FieldsPlan } from '../prepare/conceal.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import { Preparation } from '../prepare/preparation.ts';
import { bytesOfFile } from '../rows/bytes.ts';
import { type Bytes, START } from '../rows/input.ts';
import { connectSource } from '../runs/context.ts';
import { allPages, type FileSource, type StoredFile } from '../sources/source.ts';
import type { Session } from './session.ts';

/** `record` is JSON text, because parsing it would round long numbers. */
export type PreviewRow =
  { readonly row: number; readonly record: string } | { readonly row: number; readonly error: Problem };

export interface PreviewOptions {
  /** A local file or a blob's name. Without it, the newest file in the sync's folder. */
  readonly file?: string;
  /** Is told where a real run would differ. */
  readonly onNote?: (note: string) => void;
}

interface Opened {
  readonly name: string;
  readonly bytes: Bytes;
  readonly handle?: FileHandle;
}

const CHUNK_ROWS = 1000;
const SCHEMA_WAIT_MS = 5000;

async function newestFile(source: FileSource, signal: AbortSignal): Promise<StoredFile | undefined> {
  let newest: StoredFile | undefined;
  for await (const { files } of allPages(source, signal)) {
    for (const file of files) if (!newest || file.modifiedAt >= newest.modifiedAt) newest = file;
  }
  return newest;
}

async function openBlob(sync: Sync, name: string | undefined): Promise<Opened> {
  const { signal } = new AbortController();
  const source = await connectSource(sync);
  const file = await (name === undefined ? newestFile(source, signal) : source.inspect(name, signal));
  if (!file)
    throw new UsageError(name === undefined ? "The sync's folder holds no file." : 'The container has no such blob.');
  async function read(offset: number, length: number): Promise<Uint8Array> {
    const bytes = await source.read(file as StoredFile, offset, length, signal);
    if (!bytes) throw new Fault('fail', 'blob_overwritten', 'The blob changed while it was being read. Try again.');
    return bytes;
  }
  return { name: file.name, bytes: { size: file.size, read } };
}

async function openEither(sync: Sync, name: string): Promise<Opened> {
  try {
    const handle = await open(name);
    return { name, bytes: await bytesOfFile(handle), handle };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT' && code !== 'ENAMETOOLONG') throw new UsageError(`${name} cannot be read (${code}).`);
    return openBlob(sync, name).catch((blobError: unknown) => {
      throw new UsageError(`${name} is not a local file, and cannot be read as a blob: ${messageOf(blobError)}`);
    });
  }
}

async function encoderPlanOf(
  { destination: { type, connection }, target, traits }: Sync,
  note: (text: string) => void,
): Promise<unknown> {
  const connector = DESTINATIONS[type];
  if (!traits.hasSchema) return connector.offlinePlan(target);
  try {
    const destination = await connector.connect(connection(), target);
    return await destination.plan(AbortSignal.timeout(SCHEMA_WAIT_MS)).finally(() => destination.close());
  } catch (error) {
    note(`Rows are not checked against the destination's fields: ${messageOf(error)}`);
    return connector.offlinePlan(target);
  }
}

function fieldsPlanOrUnsalted(sync: Sync, note: (text: string) => void): FieldsPlan {
  try {
    return fieldsPlanOf(sync, false);
  } catch (error) {
    note(`Hashes are made without the salt, so a real run's will differ: ${messageOf(error)}`);
    return { fields: sync.fields, hashSalt: '', isReplay: false };
  }
}

/** What a run would send, row by row. Throws the Fault that would fail the run. */
export async function* preview(
  session: Session,
  name: string,
  { file, onNote = (): void => {} }: PreviewOptions = {},
): AsyncGenerator<PreviewRow> {
  const sync = session.sync(name);
  const opened = await (file === undefined ? openBlob(sync, file) : openEither(sync, file));
  try {
    if (file === undefined) onNote(`The newest file is ${opened.name}`);
    const preparation = await Preparation.open(opened.bytes, opened.name, {
      ...fieldsPlanOrUnsalted(sync, onNote),
      format: sync.format,
      destination: sync.destination.type,
      encoderPlan: await encoderPlanOf(sync, onNote),
    });
    const deletes = await preparation.countDeletes();
    if (deletes > sync.maxDeletes)
      onNote(`A run would be held for approval: ${deletes} deletes, and maxDeletes is ${sync.maxDeletes}`);
    for await (const chunk of preparation.read(START, CHUNK_ROWS)) {
      const { rows, keys, groups, bodies, rejects } = preparation.prepare(chunk);
      const records = rows.map((row, index): PreviewRow => {
        const encoded = { key: keys[index] as string, group: groups[index] as string, body: bodies[index] as string };
        return { row, record: preparation.encoder.show(encoded) };
      });
      yield* [...records, ...rejects.map(({ row, code, message }) => ({ row, error: { code, message } }))].sort(
        (a, b) => a.row - b.row,
      );
    }
  } finally {
    await opened.handle?.close();
  }
}
