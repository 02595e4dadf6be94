import { DESTINATIONS } from '../destinations/connectors.ts';
import type { SchemaColumn } from '../destinations/destination.ts';
import { type Problem, UsageError } from '../fault.ts';
import { Preparation } from '../prepare/preparation.ts';
import { START } from '../rows/input.ts';
import { openSample, type SampleOptions } from './sample.ts';
import type { Session } from './session.ts';

/** `record` is JSON text, because parsing it would round long numbers. */
export type PreviewRow =
  { readonly row: number; readonly record: string } | { readonly row: number; readonly error: Problem };

const CHUNK_ROWS = 1000;

/** What a run would send, row by row; with no file, from the newest one. Throws the Fault that would fail the run. */
export async function* preview(
  session: Session,
  name: string,
  options: SampleOptions = {},
): AsyncGenerator<PreviewRow> {
  const sync = session.sync(name);
  await using sample = await openSample(sync, options, (a, b) => a.modifiedAt >= b.modifiedAt);
  const preparation = await Preparation.open(sample.content, sample.plan);
  const deletes = await preparation.countDeletes();
  if (deletes > sync.maxDeletes)
    options.onNote?.(`A run would be held for approval: ${deletes} deletes, and maxDeletes is ${sync.maxDeletes}`);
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
