import { loadConfig } from '../config/config.ts';
import type { SchemaColumn } from '../destinations/destination.ts';
import type { StoredReject } from '../ledger/rejects.ts';
import type { RunFilter } from '../ledger/runs.ts';
import { type RunReport, reportOf } from '../runs/report.ts';
import type { SetupOptions } from '../sources/azure-blob/setup.ts';
import type { Backfill, BackfillOptions } from './backfill.ts';
import type { SyncFinding } from './check.ts';
import type { RetryOptions } from './decisions.ts';
import type { Upload } from './file-result.ts';
import type { WaitOptions } from './follow.ts';
import type { ForgetOptions, Forgotten } from './forget.ts';
import type { StateResult } from './lifecycle.ts';
import type { PreviewRow, PreviewSummary } from './preview.ts';
import type { PrimeOptions, Priming } from './prime.ts';
import type { Replay, ReplayOptions } from './replay.ts';
import type { SampleOptions } from './sample.ts';
import { Session } from './session.ts';
import type { StartOptions } from './start.ts';
import type { SyncStatus } from './status.ts';
import type { TrackingFilter, TrackingRecord } from './tracking.ts';
import type { UserFilter } from './user.ts';

export interface RejectReport {
  readonly run: string;
  readonly file: string;
  readonly row: number;
  readonly code: string;
  readonly message: string;
  readonly raw: string;
}

export interface RejectReason {
  readonly code: string;
  readonly count: number;
  readonly example: RejectReport;
}

/**
 * The CLI's operations. A wrong call or config throws a UsageError, and anything else that is known a Fault.
 * Each loads its code at its first use, which keeps small commands quick.
 */
export class Headgate {
  readonly #session: Session;

  /** Reads the config. Nothing is connected until it is needed. */
  constructor({ config }: { config?: string } = {}) {
    this.#session = new Session(loadConfig(config));
  }

  get syncs(): string[] {
    return [...this.#session.config.syncs.keys()];
  }

  /** A shell script of `az` commands. */
  async azureSetup(sync: string, options?: SetupOptions): Promise<string> {
    return (await import('../sources/azure-blob/setup.ts')).setupScript(this.#session.sync(sync), options);
  }

  async check(sync?: string): Promise<SyncFinding[]> {
    return (await import('./check.ts')).check(this.#session, sync);
  }

  async *preview(sync: string, options?: SampleOptions): AsyncGenerator<PreviewRow> {
    yield* (await import('./preview.ts')).preview(this.#session, sync, options);
  }

  async previewSummary(sync: string, options?: SampleOptions): Promise<PreviewSummary> {
    return (await import('./preview.ts')).previewSummary(this.#session, sync, options);
  }

  async schema(sync: string, options?: SampleOptions): Promise<SchemaColumn[]> {
    return (await import('./preview.ts')).schema(this.#session, sync, options);
  }

  async start(sync: string, options?: StartOptions): Promise<StateResult> {
    return (await import('./start.ts')).start(this.#session, sync, options);
  }

  async pause(sync: string): Promise<StateResult> {
    return (await import('./lifecycle.ts')).signalSync(this.#session, sync, 'pause');
  }

  async resume(sync: string): Promise<StateResult> {
    return (await import('./lifecycle.ts')).signalSync(this.#session, sync, 'resume');
  }

  async stop(sync: string): Promise<StateResult> {
    return (await import('./lifecycle.ts')).signalSync(this.#session, sync, 'stop');
  }

  /** Lists the sync's folder now. */
  async run(sync: string): Promise<void> {
    await (await import('./follow.ts')).requestListing(this.#session, sync);
  }

  /** Lists the sync's folder now, and waits for what it finds and for the runs that were open. */
  async runAndWait(sync: string, options?: WaitOptions): Promise<RunReport[]> {
    return this.wait(sync, await (await import('./follow.ts')).listAndCollect(this.#session, sync, options), options);
  }

  /** Waits until each of the runs has ended or is held. */
  async wait(sync: string, runs: readonly string[], options?: WaitOptions): Promise<RunReport[]> {
    return (await import('./follow.ts')).waitForRuns(this.#session, sync, runs, options);
  }

  /** Waits for the result of one upload. */
  async waitForFile(sync: string, upload: Upload, options?: WaitOptions): Promise<RunReport> {
    return (await import('./file-result.ts')).waitForFile(this.#session, sync, upload, options);
  }

  async backfill(sync: string, options?: BackfillOptions): Promise<Backfill> {
    return (await import('./backfill.ts')).backfill(this.#session, sync, options);
  }

  /** For `changesOnly`: records the source's rows as sent, and sends nothing. */
  async prime(sync: string, options?: PrimeOptions): Promise<Priming> {
    return (await import('./prime.ts')).prime(this.#session, sync, options);
  }

  async status(sync?: string): Promise<SyncStatus[]> {
    return (await import('./status.ts')).status(this.#session, sync);
  }

  /** Oldest first. */
  async runs(sync: string, filter?: Pick<RunFilter, 'statuses' | 'file' | 'limit'>): Promise<RunReport[]> {
    const { name } = this.#session.sync(sync);
    return (await (await this.#session.ledger()).runs.find(name, filter)).map(reportOf);
  }

  /** The rejects that have not been replayed, in order of run and row. */
  async *rejects(sync: string, filter?: UserFilter): AsyncGenerator<RejectReport> {
    for await (const { cells: _, ...report } of this.#findRejects(sync, filter)) yield report;
  }

  /** How many of them have each code, the most frequent first. */
  async rejectReasons(sync: string, { run }: { run?: string } = {}): Promise<RejectReason[]> {
    const { name } = this.#session.sync(sync);
    const reasons: RejectReason[] = [];
    for (const { code, count, run: latest } of await (await this.#session.ledger()).rejects.countReasons(name, run)) {
      const { value: example } = await this.rejects(name, { run: latest, code }).next();
      if (example) reasons.push({ code, count, example });
    }
    return reasons;
  }

  /** The rejects as pieces of a CSV file, for `replay` to take back once it is mended. */
  async *rejectsAsCsv(sync: string, filter?: UserFilter): AsyncGenerator<string> {
    yield* (await import('./reject-sheet.ts')).writeSheet(() => this.#findRejects(sync, filter));
  }

  /** Erases from the ledger the rows and state of the user with these identifiers. It needs consent. */
  async forget(ids: readonly string[], options?: ForgetOptions): Promise<Forgotten> {
    return (await import('./forget.ts')).forget(this.#session, ids, options);
  }

  /** How the destination answered each event, for those that keep such records. */
  async *tracking(sync: string, filter?: TrackingFilter): AsyncGenerator<TrackingRecord> {
    yield* (await import('./tracking.ts')).tracking(this.#session, sync, filter);
  }

  /** Returns the ids of the runs that were queued again. */
  async retry(sync: string, options?: RetryOptions): Promise<string[]> {
    return (await import('./decisions.ts')).retry(this.#session, sync, options);
  }

  async replay(sync: string, options?: ReplayOptions): Promise<Replay> {
    return (await import('./replay.ts')).replay(this.#session, sync, options);
  }

  async approve(sync: string, run: string): Promise<void> {
    return (await import('./decisions.ts')).approve(this.#session, sync, run);
  }

  /** `id` is a run's, or a foreign queue message's. */
  async dismiss(sync: string, id: string): Promise<void> {
    return (await import('./decisions.ts')).dismiss(this.#session, sync, id);
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async *#findRejects(name: string, filter: UserFilter | undefined): AsyncGenerator<StoredReject> {
    const sync = this.#session.sync(name);
    yield* (await import('./user.ts')).findRejects(await this.#session.ledger(), sync, filter);
  }
}
