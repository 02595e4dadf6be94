import type { DataPoints } from '../changes/comparer.ts';
import type { Sync } from '../config/sync.ts';
import { DESTINATIONS } from '../destinations/connectors.ts';
import type { SchemaColumn } from '../destinations/destination.ts';
import { type Problem, UsageError } from '../fault.ts';
import { Preparation } from '../prepare/preparation.ts';
import { START } from '../rows/input.ts';
import { type Rehearsal, rehearse } from './rehearsal.ts';
import { openSample, type SampleOptions } from './sample.ts';
import type { Session } from './session.ts';

/** `record` is JSON text, because parsing it would round long numbers. */
export type PreviewRow =
  | { readonly row: number; readonly record: string }
  | { readonly row: number; readonly unchanged: true }
  | { readonly row: number; readonly error: Problem };

/** The counts that a run would end with. */
export interface PreviewSummary {
  readonly read: number;
  readonly delivered: number;
  readonly unchanged: number;
  readonly rejected: number;
  /** Null where the destination does not bill by them. */
  readonly dataPoints: DataPoints | null;
}

const CHUNK_ROWS = 1000;

async function* previewChunks(
  sync: Sync,
  options: SampleOptions,
  rehearsal: Rehearsal | undefined,
): AsyncGenerator<PreviewRow[]> {
  await using sample = await openSample(sync, options, (a, b) => a.modifiedAt >= b.modifiedAt);
  const preparation = await Preparation.open(sample.content, sample.plan);
  const deletes = await preparation.countDeletes();
  if (deletes > sync.maxDeletes)
    options.onNote?.(`A run would be held for approval: ${deletes} deletes, and maxDeletes is ${sync.maxDeletes}`);
  for await (const chunk of preparation.read(START, CHUNK_ROWS)) {
    const { rows, records, rejects } = preparation.prepare(chunk);
    const bodies = await rehearsal?.sift(records);
    const shown = records.map((record, index): PreviewRow => {
      const [row, body] = [rows[index] as number, bodies ? bodies[index] : record.body];
      return body === undefined
        ? { row, unchanged: true }
        : { row, record: preparation.encoder.show({ ...record, body }) };
    });
    yield [...shown, ...rejects.map(({ row, code, message }) => ({ row, error: { code, message } }))].sort(
      (a, b) => a.row - b.row,
    );
  }
}

/** What a run would send, row by row; with no file, from the newest one. Throws the Fault that would fail the run. */
export async function* preview(
  session: Session,
  name: string,
  options: SampleOptions = {},
): AsyncGenerator<PreviewRow> {
  const sync = session.sync(name);
  const rehearsal = sync.traits.changesOnly ? await rehearse(session, sync, options.onNote) : undefined;
  for await (const rows of previewChunks(sync, options, rehearsal)) yield* rows;
}

export async function previewSummary(
  session: Session,
  name: string,
  options: SampleOptions = {},
): Promise<PreviewSummary> {
  const sync = session.sync(name);
  const rehearsal = sync.traits.deletes ? undefined : await rehearse(session, sync, options.onNote);
  const counts = { read: 0, delivered: 0, unchanged: 0, rejected: 0 };
  for await (const rows of previewChunks(sync, options, rehearsal)) {
    counts.read += rows.length;
    for (const row of rows) counts['record' in row ? 'delivered' : 'error' in row ? 'rejected' : 'unchanged'] += 1;
  }
  return { ...counts, dataPoints: rehearsal?.dataPoints ?? null };
}

/** The columns that the sync's table has or would get; with no file, from the oldest one. Creates nothing. */
export async function schema(session: Session, name: string, options: SampleOptions = {}): Promise<SchemaColumn[]> {
  const sync = session.sync(name);
  const connector = DESTINATIONS[sync.destination.type];
  if (!connector.schema)
    throw new UsageError(`${name} does not load a table. \`headgate preview ${name}\` shows what it sends.`);
  await using sample = await openSample(sync, options, (a, b) => a.modifiedAt < b.modifiedAt);
  return connector.schema(sample.plan.encoderPlan);
}
