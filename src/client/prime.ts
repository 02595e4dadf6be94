import type { Comparer } from '../changes/comparer.ts';
import { Recollection } from '../changes/recollection.ts';
import type { Sync } from '../config/sync.ts';
import { UsageError } from '../fault.ts';
import type { Run } from '../ledger/runs.ts';
import type { Content } from '../prepare/content.ts';
import { ChunkFeed } from '../prepare/feed.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import { Preparation } from '../prepare/preparation.ts';
import { recordsOf } from '../prepare/prepared.ts';
import { START } from '../rows/input.ts';
import { withConnected } from '../runs/context.ts';
import { blobContent } from '../runs/glance.ts';
import { ResultTable } from '../runs/result-table.ts';
import { timeRangeOf } from '../runs/watermark.ts';
import type { Source } from '../sources/connectors.ts';
import { allPages, type StoredFile } from '../sources/source.ts';
import type { BackfillOptions } from './backfill.ts';
import { planFor } from './sample.ts';
import type { Session } from './session.ts';

export type PrimeOptions = Pick<BackfillOptions, 'since' | 'until'>;

export interface Priming {
  readonly read: number;
  /** Rows that a run would reject. Nothing is recorded of them. */
  readonly rejected: number;
}

const CHUNK_ROWS = 2500;
const { signal: NEVER } = new AbortController();

/** `owed` are the runs whose rows have yet to arrive. Recorded as sent, they never would. */
async function contentsOf(
  sync: Sync,
  source: Source,
  owed: readonly Run[],
  { since, until }: PrimeOptions,
): Promise<Content[]> {
  if (source.kind === 'query') {
    if (owed[0])
      throw new UsageError(
        `Run ${owed[0].id} is ${owed[0].status}, and its rows would count as sent. Let it load, or dismiss it.`,
      );
    const result = await source.query(timeRangeOf(since, until), NEVER);
    return [new ResultTable(result, { page: (index) => source.page(result, index, NEVER) })];
  }
  const owedFiles = new Set(owed.map(({ file }) => file));
  const isWanted = ({ name, incomplete, modifiedAt }: StoredFile): boolean =>
    !incomplete && !owedFiles.has(name) && modifiedAt >= Number(since ?? 0) && !(until && modifiedAt >= Number(until));
  const files: StoredFile[] = [];
  for await (const page of allPages(source, NEVER)) files.push(...page.files.filter(isWanted));
  return files.sort((a, b) => a.modifiedAt - b.modifiedAt).map((file) => blobContent(sync, source, file, NEVER));
}

/** Records the source's rows as sent. What Headgate has really sent of a user is better knowledge, and stays. */
export async function prime(session: Session, name: string, options: PrimeOptions = {}): Promise<Priming> {
  const sync = session.sync(name);
  if (!sync.traits.changesOnly)
    throw new UsageError(`--prime needs \`changesOnly: true\` under the \`to\` of ${name}.`);
  const ledger = await session.ledger({ create: true });
  const owed = await ledger.runs.find(name, { statuses: ['queued', 'held', 'running', 'failed'] });
  const counts = { read: 0, rejected: 0 };
  await withConnected(sync, async ({ source, ...ends }) => {
    const comparer = ends.comparer as Comparer;
    for (const content of await contentsOf(sync, source, owed, options)) {
      const preparation = await Preparation.open(content, await planFor(sync, content, fieldsPlanOf(sync, false)));
      const feed = new ChunkFeed(preparation, START, CHUNK_ROWS);
      for (let chunk = await feed.next(0); chunk; chunk = await feed.next(chunk.end.row)) {
        const records = recordsOf(chunk);
        await ledger.transaction(async (tx) => {
          await tx.memories.lock(comparer.space);
          const memories = new Recollection(comparer);
          await memories.assume(tx, records, ({ hasBeenSent }) => !hasBeenSent);
          await memories.store(tx);
        });
        counts.read += chunk.rows.length + chunk.rejects.length;
        counts.rejected += chunk.rejects.length;
      }
    }
  });
  return counts;
}
