import { type Progress, settledRows } from '../deliver/progress.ts';
import { appendRowsAfter, includes, type RowSet, sizeOf, union } from '../deliver/row-set.ts';
import { Fault } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Query, REGULAR, type Segment } from '../ledger/queries.ts';
import type { Run } from '../ledger/runs.ts';
import type { Table } from '../rows/table.ts';
import type { QuerySource } from '../sources/query-source.ts';
import type { SyncContext } from './context.ts';
import { replaceEarlierRejects } from './full-read.ts';
import { subjectReader } from './late-rows.ts';
import type { Lease } from './lease.ts';
import type { Ending } from './outcome.ts';
import { queryAgainUnasked } from './query-runs.ts';
import type { Reading } from './reading.ts';
import { type KeyRange, keyOf, RESULT_EXPIRED, ResultTable } from './result-table.ts';
import type { Trouble } from './trouble.ts';
import { watermarkAfter } from './watermark.ts';

const EARLIEST = -(2n ** 70n);

export function notIncremental(): Fault {
  return new Fault(
    'wait',
    'no_updated_at',
    'The source has no UPDATED_AT column, so every run would send all its rows again, and these would count twice. Read a view that has one, or name the column with `updatedAt`.',
  );
}

/** Counts the rows that were committed just before a crash. No later attempt may come across them. */
function withCommitted(progress: Progress, committed: RowSet | undefined): Progress {
  if (!committed) return progress;
  const counted = settledRows(progress);
  const all = union(counted, committed);
  const settled: [number, number][] = [];
  appendRowsAfter(settled, all, progress.position.row);
  return { ...progress, settled, inDoubt: [], delivered: progress.delivered + sizeOf(all) - sizeOf(counted) };
}

/** Runs a query once, and reads its result, which any later attempt can go on reading. */
export class QueryReading implements Reading {
  readonly #context: SyncContext<QuerySource>;
  readonly #lease: Lease;
  readonly #trouble: Trouble;
  readonly #earlier = new Map<string, Query>();
  #isIncremental = false;
  #table: ResultTable | undefined;

  constructor(context: SyncContext<QuerySource>, lease: Lease, trouble: Trouble) {
    this.#context = context;
    this.#lease = lease;
    this.#trouble = trouble;
  }

  async open(signal: AbortSignal): Promise<Table> {
    const { sync, source, ledger } = this.#context;
    const query = await ledger.queries.get(this.#lease.run.id);
    const result = await this.#trouble.outlast(async () => {
      this.#isIncremental = await source.isIncremental(signal);
      if (!this.#isIncremental && !sync.traits.repeatIsHarmless) throw notIncremental();
      return query.result ?? source.query(query.range, signal);
    }, signal);
    if (!query.result) await this.#lease.write((tx) => tx.queries.put(sync.name, { ...query, result }));
    const record = (segment: Omit<Segment, 'runId'>): Promise<void> =>
      this.#lease.write((tx) => tx.queries.addSegment(sync.name, query.chain, { ...segment, runId: query.runId }));
    this.#table = new ResultTable(result, {
      page: (index) => this.#trouble.outlast(() => source.page(result, index, signal), signal),
      seen: (span, members) => this.#seenIn(query, span, new Set(members)),
      record,
      carry: this.#forgetsMissingRows ? record : undefined,
      subjectOf: sync.traits.repeatIsHarmless ? subjectReader(sync, result.header) : undefined,
    });
    return this.#table;
  }

  endingAfterFailure(): Ending | undefined {
    return this.#table?.hasExpired ? { kind: 'superseded', problem: RESULT_EXPIRED } : undefined;
  }

  async conclude(ledger: Ledger, run: Run, committed: RowSet | undefined): Promise<{ isNews: boolean }> {
    if (run.finishedAt === null) return { isNews: true };
    const progress = withCommitted(run.progress, committed);
    const query = { ...(await ledger.queries.get(run.id)), done: settledRows(progress) };
    await ledger.queries.put(run.sync, query);
    await ledger.runs.update(run.id, { progress });
    if (run.status === 'superseded')
      return { isNews: Boolean(await queryAgainUnasked(ledger, this.#context.sync, { ...run, progress })) };
    // The next turn of the schedule tries the same rows again, and may fail in the same way.
    if (run.status === 'failed') {
      const [lastLoaded] = await ledger.runs.find(run.sync, { statuses: ['success', 'partial'], limit: 1 });
      return { isNews: await ledger.notices.isNews(run.sync, `query ${run.error?.code} after ${lastLoaded?.id}`) };
    }
    await this.#moveWatermark(ledger, run.sync, query);
    const isFullRead = query.chain === REGULAR && !this.#isIncremental;
    const rejectsRecur = isFullRead && (await replaceEarlierRejects(ledger, run, query));
    return { isNews: query.done.length > 0 && !rejectsRecur };
  }

  /**
   * A row that changes and then changes back, all under one time or none, must be sent again. So where a repeat does no
   * harm, only the latest result is remembered. Events are remembered even while their table is being rebuilt.
   */
  get #forgetsMissingRows(): boolean {
    return this.#context.sync.traits.repeatIsHarmless;
  }

  async #seenIn(query: Query, { firstKey, lastKey }: KeyRange, wanted: ReadonlySet<string>): Promise<Set<string>> {
    const { sync, ledger } = this.#context;
    const seen = new Set<string>();
    // A row that was due to be sent again can be in several runs, and the last one knows.
    const lastRuns = new Map<string, string>();
    for await (const { runId, firstRow, members } of ledger.queries.segmentsBetween(
      sync.name,
      query,
      firstKey,
      lastKey,
    )) {
      const earlier = this.#earlier.get(runId) ?? (await ledger.queries.get(runId));
      this.#earlier.set(runId, earlier);
      // A run with no such set was dismissed, and has given up all its rows.
      const done = firstRow < 0 ? undefined : earlier.done;
      for (const [index, member] of members.entries()) {
        if (!wanted.has(member) || runId < (lastRuns.get(member) ?? '')) continue;
        if (sync.traits.repeatIsHarmless) lastRuns.set(member, runId);
        if (!done || includes(done, firstRow + index)) seen.add(member);
        else if (sync.traits.repeatIsHarmless) seen.delete(member);
      }
    }
    return seen;
  }

  async #moveWatermark(ledger: Ledger, sync: string, query: Query): Promise<void> {
    if (query.chain !== REGULAR || !this.#isIncremental) return ledger.queries.removeSegments(sync, query.chain);
    const nextFrom = watermarkAfter(query, this.#context.sync.lookback);
    await ledger.queries.put(sync, { ...query, nextFrom });
    if (this.#forgetsMissingRows && query.result?.rows) await ledger.queries.removeSegmentsOfOthers(sync, query);
    // Rows with no time are in every result, so their segments stay.
    if (nextFrom)
      await ledger.queries.removeSegments(sync, REGULAR, { from: keyOf(EARLIEST), before: keyOf(BigInt(nextFrom)) });
  }
}
