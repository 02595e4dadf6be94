import { LedgerSieve } from '../changes/ledger-sieve.ts';
import { chunkRowsFor, deliver } from '../deliver/delivery.ts';
import type { Pacer } from '../deliver/pacer.ts';
import { type Checkpoint, type Progress, rowsRead } from '../deliver/progress.ts';
import type { RowSet } from '../deliver/row-set.ts';
import type { Sieve } from '../deliver/sieve.ts';
import type { Writer } from '../deliver/writer.ts';
import type { Load } from '../destinations/destination.ts';
import { Fault } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Metrics } from '../monitoring/metrics.ts';
import { noticeOfChange } from '../notify/notice.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import type { PreparePool } from '../prepare/pool.ts';
import type { ThreadServer } from '../prepare/thread.ts';
import type { Survey } from '../rows/column-type.ts';
import { shareConcealments } from './concealment.ts';
import type { SyncContext } from './context.ts';
import { referenceContent } from './glance.ts';
import { Gauges, type Heartbeat } from './heartbeat.ts';
import { reasonToHold } from './holds.ts';
import type { Lease } from './lease.ts';
import { type Ending, type Outcome, outcomeOf } from './outcome.ts';
import type { Reading } from './reading.ts';
import { firstFileOf } from './replay-reading.ts';
import { pinSettings } from './settings-change.ts';
import { Trouble } from './trouble.ts';
import { hasBegunSending } from './versions.ts';

/** What all the runs on one worker share. */
export interface Machinery {
  readonly pool: PreparePool;
  readonly pacer: Pacer;
  /** The spaces that some sync saves by, so that every sync must keep their memories true. */
  readonly rememberedSpaces: ReadonlySet<string>;
  readonly metrics: Metrics | undefined;
}

/** One try at a run, under its lease: inspect, scan, then download, parse, validate and push as one stream. */
export class Attempt {
  /** As last stored. */
  progress: Progress;
  /** What a transactional writer says that earlier attempts committed. */
  committed: RowSet | undefined;
  readonly #context: SyncContext;
  readonly #machinery: Machinery;
  readonly #lease: Lease;
  readonly #reading: Reading;
  readonly #troubles: Readonly<Record<'file' | 'plan' | 'destination', Trouble>>;
  readonly #sieve: Sieve | undefined;
  readonly #gauges = new Gauges();
  /** Rejects of this run that have been replayed, and so no longer count against it. */
  #replayed = 0;

  constructor(context: SyncContext, machinery: Machinery, lease: Lease, readingWith: (trouble: Trouble) => Reading) {
    this.#context = context;
    this.#machinery = machinery;
    this.#lease = lease;
    this.progress = lease.run.progress;
    this.#troubles = {
      file: new Trouble(context, 'file', lease.run.id),
      plan: new Trouble(context, 'plan', lease.run.id),
      destination: new Trouble(context, 'destination', lease.run.id),
    };
    const { comparer } = context;
    if (comparer && machinery.rememberedSpaces.has(comparer.space))
      this.#sieve = new LedgerSieve(comparer, (work) => lease.write(work));
    this.#reading = readingWith(this.#troubles.file);
  }

  get heartbeat(): Heartbeat {
    const reasons = [this.#lease.trouble, ...Object.values(this.#troubles)].map((trouble) => trouble?.message);
    return this.#gauges.read(this.progress, reasons.find(Boolean));
  }

  get reading(): Reading {
    return this.#reading;
  }

  /** Throws only what another attempt may get past. */
  async run(): Promise<Ending> {
    const { run, halt } = this.#lease;
    const ended = new AbortController();
    try {
      if (run.progress.rejected > 0) this.#replayed = await this.#context.ledger.rejects.countReplayed(run.id);
      const content = await this.#reading.open(AbortSignal.any([halt, ended.signal]));
      if ('kind' in content) return content;
      return await this.#machinery.pool.withContent(this.#gauges.watchContent(content), (thread) => this.#load(thread));
    } catch (error) {
      if (halt.aborted) return { kind: 'halted' };
      if (!(error instanceof Fault) || error.kind === 'wait') throw error;
      return this.#reading.endingAfterFailure?.() ?? { kind: 'failed', problem: error };
    } finally {
      ended.abort();
    }
  }

  outcome(ending: Ending): Outcome {
    const counts = { ...this.progress, rejected: this.progress.rejected - this.#replayed };
    const outcome = outcomeOf(ending, counts, this.#context.sync.maxRejected);
    return outcome.status === 'success' && this.#replayed > 0 ? { ...outcome, status: 'partial' } : outcome;
  }

  async #load(thread: ThreadServer): Promise<Ending> {
    const { sync, destination } = this.#context;
    const { run, halt } = this.#lease;
    const { plan: opening } = this.#troubles;
    const origin = run.origin === 'replay' ? await this.#context.ledger.replays.originOf(run.id) : undefined;
    // Opening reads the input. If a query's result has expired, the run that replaces it must still know what is in.
    if (run.origin === 'query' && hasBegunSending(run))
      this.committed = await opening.outlast(async () => destination.committed?.(this.#describe(thread), halt), halt);
    const { plan: encoderPlan, writer } = await opening.outlast(
      () => destination.open({ ...this.#describe(thread), origin }, halt),
      halt,
    );
    this.committed = writer.committed;
    const changed = await pinSettings(sync, this.#lease, hasBegunSending(run) || Boolean(writer.committed?.length));
    if (changed) return changed;
    const plan = { ...fieldsPlanOf(sync, run.origin === 'replay'), destination: sync.destination.type, encoderPlan };
    await thread.open(plan, run.progress.position, chunkRowsFor(sync.resendWindow, writer.limits));
    this.#gauges.stage = 'scan';
    const problem = !hasBegunSending(run) && (await reasonToHold(this.#context, run, await thread.countDeletes()));
    if (problem) return { kind: 'held', problem };
    this.#gauges.stage = 'load';
    const ending = { kind: await this.#push(thread, writer) };
    if (ending.kind === 'finished' && this.outcome(ending).status !== 'failed') {
      await opening.outlast(async () => writer.finish?.(halt), halt);
    }
    return ending;
  }

  #describe(thread: ThreadServer): Load {
    const { sync, source } = this.#context;
    const { run, halt } = this.#lease;
    const reference = async (): Promise<Survey | undefined> => {
      const content = source.kind === 'files' && (await referenceContent(sync, source, halt));
      return content
        ? this.#machinery.pool.withContent(content, (other) => other.survey(fieldsPlanOf(sync, false)))
        : undefined;
    };
    return {
      run: run.id,
      file: firstFileOf(run),
      modifiedAt: run.modifiedAt,
      surveyor: { input: () => thread.survey(fieldsPlanOf(sync, run.origin === 'replay')), reference },
      tellOnce: (things, word) =>
        this.#lease.write(async (ledger) => {
          const news: string[] = [];
          for (const [key, thing] of things) if (await ledger.notices.isNews(sync.name, key)) news.push(thing);
          if (news.length === 0) return;
          const { subject, text } = word(news);
          this.#context.log.info(text);
          await ledger.notices.add(sync, noticeOfChange(subject, text));
        }),
    };
  }

  #push(thread: ThreadServer, writer: Writer): Promise<'finished' | 'halted'> {
    const { resendWindow, onDoubt, maxRejected } = this.#context.sync;
    return deliver({
      feed: this.#gauges.watchFeed(thread),
      writer,
      sieve: this.#sieve,
      pacer: this.#machinery.pacer,
      permit: this.#lease,
      progress: this.progress,
      resendWindow,
      onDoubt,
      maxRejected: maxRejected && 'rows' in maxRejected ? maxRejected.rows + this.#replayed : Number.POSITIVE_INFINITY,
      save: (checkpoint) => this.#save(checkpoint),
      report: (fault, isUrgent) => this.#troubles.destination.report(fault, isUrgent),
    });
  }

  async #save({ progress, rejects, tracked }: Checkpoint): Promise<void> {
    const { id, sync } = this.#lease.run;
    const { comparer } = this.#context;
    const storeFindings = this.#reading.takeFindings?.();
    const store = async (ledger: Ledger): Promise<void> => {
      await storeFindings?.(ledger);
      // What is left from a time with `changesOnly` is about to become untrue.
      if (comparer && !this.#sieve) await ledger.memories.clear(comparer.space);
      // A field has been masked or dropped since the attempt began.
      if ((await shareConcealments(ledger, this.#context.sync)).length > 0) this.#lease.recall();
      await ledger.rejects.add(id, rejects);
      await ledger.tracking.add(id, tracked);
      await ledger.runs.update(id, { progress });
      if (rowsRead(progress) > rowsRead(this.progress)) await ledger.waits.clear(sync, ['worker'], id);
    };
    await this.#lease.write(store, { changesHistory: true });
    this.#machinery.metrics?.countRows(sync, this.progress, progress);
    this.progress = progress;
  }
}
