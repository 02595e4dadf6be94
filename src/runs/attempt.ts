import { chunkRowsFor, deliver } from '../deliver/delivery.ts';
import type { Pacer } from '../deliver/pacer.ts';
import { type Progress, rowsRead } from '../deliver/progress.ts';
import { Fault, type Problem } from '../fault.ts';
import { formatSettings } from '../formats/settings.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { fieldsPlanOf, type PreparePlan } from '../prepare/plan.ts';
import type { PreparePool, RemoteFile } from '../prepare/pool.ts';
import type { Reject } from '../prepare/prepared.ts';
import type { Bytes } from '../rows/input.ts';
import type { StoredFile } from '../sources/source.ts';
import type { SyncContext } from './context.ts';
import { inspect, type Needless } from './inspection.ts';
import type { Lease } from './lease.ts';
import type { Ending } from './outcome.ts';
import type { PinnedFile } from './pinned-file.ts';
import { Trouble } from './trouble.ts';
import { earlierRuns, hasBegunSending, interruptedRun } from './versions.ts';

/** What all the runs on one worker share. */
export interface Machinery {
  readonly pool: PreparePool;
  readonly pacer: Pacer;
}

/** How far each stage has got, for the Temporal UI. */
export interface Stages {
  stage: 'inspect' | 'scan' | 'load';
  download: { bytes: number; of: number };
  parse: { rows: number };
  validate: { passed: number; rejected: number };
  push: { delivered: number; unchanged: number; rejected: number; resent: number };
}

const REPLAY_FORMAT = formatSettings.parse({ format: 'jsonl', maxFileSize: Number.MAX_SAFE_INTEGER });

/** One try at a run, under its lease: inspect, scan, then download, parse, validate and push as one stream. */
export class Attempt {
  /** As last stored. */
  progress: Progress;
  /** Rejects of this run that have been replayed, and so no longer count against it. */
  replayed = 0;
  readonly #context: SyncContext;
  readonly #machinery: Machinery;
  readonly #lease: Lease;
  readonly #fileTrouble: Trouble;
  readonly #destinationTrouble: Trouble;
  readonly #stages: Omit<Stages, 'push'>;
  readonly #ended = new AbortController();
  #pinned: PinnedFile | undefined;
  #inspected: StoredFile | undefined;

  constructor(context: SyncContext, machinery: Machinery, lease: Lease) {
    this.#context = context;
    this.#machinery = machinery;
    this.#lease = lease;
    this.progress = lease.run.progress;
    this.#fileTrouble = new Trouble(context, 'file');
    this.#destinationTrouble = new Trouble(context, 'destination');
    const download = { bytes: 0, of: lease.run.size ?? 0 };
    this.#stages = { stage: 'inspect', download, parse: { rows: 0 }, validate: { passed: 0, rejected: 0 } };
  }

  get stages(): Stages {
    const { delivered, unchanged, rejected, resent } = this.progress;
    return { ...this.#stages, push: { delivered, unchanged, rejected, resent } };
  }

  get waitingFor(): string | undefined {
    return this.#lease.trouble?.message ?? this.#destinationTrouble.message ?? this.#fileTrouble.message;
  }

  /** The file's new version, if the attempt ended because there is one. */
  get successor(): StoredFile | undefined {
    return this.#pinned?.successor;
  }

  /** Throws only what another attempt may get past. */
  async run(record: SyncRecord): Promise<Ending | Needless> {
    const { run, halt } = this.#lease;
    const signal = AbortSignal.any([halt, this.#ended.signal]);
    try {
      if (run.progress.rejected > 0) this.replayed = await this.#context.ledger.rejects.countReplayed(run.id);
      if (run.origin === 'replay') return await this.#load(await this.#context.ledger.replays.open(run.id));
      const found = await inspect(this.#context, record, this.#lease, this.#fileTrouble, signal);
      if ('sighting' in found) return found;
      this.#pinned = found.pinned;
      if (found.present.etag !== run.etag) await found.pinned.repin();
      this.#inspected = found.present;
      return await this.#load(found.pinned);
    } catch (error) {
      if (halt.aborted) return { kind: 'halted' };
      if (!(error instanceof Fault) || error.kind === 'wait') throw error;
      return { kind: this.successor ? 'superseded' : 'failed', problem: error };
    } finally {
      this.#ended.abort();
    }
  }

  /** Returns the work of storing what has been learnt of the file since the last call. */
  takeFindings(): (ledger: Ledger) => Promise<void> {
    const { id, sync } = this.#lease.run;
    const ranges = this.#pinned?.takeUnsavedRanges() ?? [];
    const file = this.#inspected;
    this.#inspected = undefined;
    return async (ledger: Ledger): Promise<void> => {
      await ledger.ranges.add(id, ranges);
      if (!file) return;
      await ledger.runs.update(id, { size: file.size });
      await ledger.versions.describe(sync, file);
    };
  }

  async #load(bytes: Bytes): Promise<Ending> {
    const { download } = this.#stages;
    download.of = bytes.size;
    const counted: Bytes = {
      size: bytes.size,
      async read(offset: number, length: number): Promise<Uint8Array> {
        const part = await bytes.read(offset, length);
        download.bytes = Math.max(download.bytes, offset + length);
        // A view would take its whole buffer to the thread with it.
        return part.byteLength === part.buffer.byteLength ? part : new Uint8Array(part);
      },
    };
    const { run } = this.#lease;
    const job = {
      name: run.file,
      plan: await this.#plan(),
      from: run.progress.position,
      chunkRows: chunkRowsFor(this.#context.sync.resendWindow),
    };
    return this.#machinery.pool.withFile(counted, job, async (file) => {
      const problem = hasBegunSending(run) ? undefined : await this.#reasonToHold(file);
      return problem ? { kind: 'held', problem } : { kind: await this.#push(file) };
    });
  }

  async #plan(): Promise<PreparePlan> {
    const { sync, destination } = this.#context;
    const { run, halt } = this.#lease;
    const isReplay = run.origin === 'replay';
    return {
      ...fieldsPlanOf(sync, isReplay),
      format: isReplay ? REPLAY_FORMAT : sync.format,
      destination: sync.destination.type,
      encoderPlan: await new Trouble(this.#context, 'plan').outlast(() => destination.plan(halt), halt),
    };
  }

  async #reasonToHold(file: RemoteFile): Promise<Problem | undefined> {
    const { sync, ledger } = this.#context;
    const { run } = this.#lease;
    this.#stages.stage = 'scan';
    const deletes = await file.countDeletes();
    if (run.approved) return undefined;
    const remedy = `Nothing was sent. Run \`headgate approve ${sync.name} ${run.id}\` to send it, or \`headgate dismiss ${sync.name} ${run.id}\`.`;
    if (deletes > sync.maxDeletes) {
      return {
        code: 'too_many_deletes',
        message: `The file holds ${deletes} deletes, and maxDeletes is ${sync.maxDeletes}. ${remedy}`,
      };
    }
    const interrupted =
      sync.traits.overwrites || run.origin === 'replay' ? undefined : interruptedRun(await earlierRuns(ledger, run));
    return (
      interrupted && {
        code: 'would_repeat',
        message: `Run ${interrupted.id} sent ${interrupted.progress.delivered} rows of an earlier version of this file, and this version may repeat them. ${remedy}`,
      }
    );
  }

  #push(file: RemoteFile): Promise<'finished' | 'halted'> {
    const { sync, destination } = this.#context;
    const { parse, validate } = this.#stages;
    this.#stages.stage = 'load';
    return deliver({
      feed: {
        describe: file.describe,
        async next(settledThrough: number) {
          const chunk = await file.next(settledThrough);
          parse.rows = chunk?.end.row ?? parse.rows;
          validate.passed += chunk?.rows.length ?? 0;
          validate.rejected += chunk?.rejects.length ?? 0;
          return chunk;
        },
      },
      writer: destination.writer,
      pacer: this.#machinery.pacer,
      permit: this.#lease,
      progress: this.progress,
      resendWindow: sync.resendWindow,
      onDoubt: sync.onDoubt,
      maxRejected:
        sync.maxRejected && 'rows' in sync.maxRejected
          ? sync.maxRejected.rows + this.replayed
          : Number.POSITIVE_INFINITY,
      save: (progress, rejects) => this.#save(progress, rejects),
      report: (fault) => this.#destinationTrouble.report(fault),
    });
  }

  async #save(progress: Progress, rejects: readonly Reject[]): Promise<void> {
    const { id, sync } = this.#lease.run;
    const storeFindings = this.takeFindings();
    await this.#lease.write(
      async (ledger) => {
        await storeFindings(ledger);
        if (rowsRead(progress) > rowsRead(this.progress)) await ledger.waits.clear(sync, ['worker']);
        await ledger.rejects.add(id, rejects);
        await ledger.runs.update(id, { progress });
      },
      { changesHistory: true },
    );
    this.progress = progress;
  }
}
