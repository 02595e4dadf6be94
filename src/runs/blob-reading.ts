import { Fault } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Run, versionOf } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { Content } from '../prepare/content.ts';
import type { FileSource, StoredFile } from '../sources/source.ts';
import type { SyncContext } from './context.ts';
import type { Lease } from './lease.ts';
import type { Ending } from './outcome.ts';
import { fileGone, holds, OVERWRITTEN, type PatientSource, PinnedFile } from './pinned-file.ts';
import type { LedgerWork, Reading } from './reading.ts';
import { isOlderThanSync } from './registration.ts';
import type { Trouble } from './trouble.ts';
import { adoptVersion, earlierRuns, handOver, hasBegunSending } from './versions.ts';

function patientSource(source: FileSource, trouble: Trouble, signal: AbortSignal): PatientSource {
  async function inspectComplete(name: string): Promise<StoredFile | undefined> {
    const file = await source.inspect(name, signal);
    if (!file?.incomplete) return file;
    throw new Fault(
      'wait',
      'copy_incomplete',
      'The copy into a blob has not completed. If it has failed, copy it again or dismiss the run.',
    );
  }
  return {
    read: (file, offset, length) => trouble.outlast(() => source.read(file, offset, length, signal), signal),
    inspect: (name) => trouble.outlast(() => inspectComplete(name), signal),
  };
}

/** Reads one version of a blob. */
export class BlobReading implements Reading {
  readonly #context: SyncContext<FileSource>;
  readonly #record: SyncRecord;
  readonly #lease: Lease;
  readonly #trouble: Trouble;
  #pinned: PinnedFile | undefined;
  #unsavedProperties: StoredFile | undefined;

  constructor(context: SyncContext<FileSource>, record: SyncRecord, lease: Lease, trouble: Trouble) {
    this.#context = context;
    this.#record = record;
    this.#lease = lease;
    this.#trouble = trouble;
  }

  async open(signal: AbortSignal): Promise<Content | Ending> {
    const { sync, ledger } = this.#context;
    const { run } = this.#lease;
    const source = patientSource(this.#context.source, this.#trouble, signal);
    const present = await source.inspect(run.file);
    if (!present) throw fileGone();
    const isAsQueued = present.etag === run.etag;
    const needless = isAsQueued && !hasBegunSending(run) && !run.approved && (await this.#whyNeedless(source, present));
    if (needless) return { kind: 'needless', discard: (tx) => this.#discard(tx, present, needless) };

    const queued = { ...present, ...versionOf(run), size: isAsQueued ? present.size : (run.size ?? present.size) };
    const adopt = (file: StoredFile): Promise<boolean> =>
      this.#lease.write((tx) => adoptVersion(tx, run, file), { changesHistory: true });
    this.#pinned = new PinnedFile(source, queued, await ledger.ranges.of(run.id), adopt);
    if (!isAsQueued) await this.#pinned.repin();
    this.#unsavedProperties = present;
    return { name: run.file, format: sync.format, bytes: this.#pinned };
  }

  endingAfterFailure(): Ending | undefined {
    return this.#pinned?.successor && { kind: 'superseded', problem: OVERWRITTEN };
  }

  takeFindings(): LedgerWork {
    const { id, sync } = this.#lease.run;
    const ranges = this.#pinned?.takeUnsavedRanges() ?? [];
    const file = this.#unsavedProperties;
    this.#unsavedProperties = undefined;
    return async (ledger: Ledger): Promise<void> => {
      await ledger.ranges.add(id, ranges);
      if (!file) return;
      await ledger.runs.update(id, { size: file.size });
      await ledger.versions.describe(sync, file);
    };
  }

  async conclude(ledger: Ledger, run: Run): Promise<{ isNews: boolean }> {
    const successor = this.#pinned?.successor;
    if (successor && run.status === 'superseded') await handOver(ledger, run, successor);
    return { isNews: true };
  }

  async #whyNeedless(source: PatientSource, file: StoredFile): Promise<'older' | 'unchanged' | undefined> {
    const { sync, ledger } = this.#context;
    const { run } = this.#lease;
    if (run.origin === 'event') return isOlderThanSync(file.modifiedAt, sync, this.#record) ? 'older' : undefined;
    if (run.origin !== 'listing') return undefined;
    // A listing cannot tell a metadata edit from an upload, but the bytes that the file's last run read can.
    const [last] = await earlierRuns(ledger, run);
    if (last?.size !== file.size || last.status === 'superseded') return undefined;
    const ranges = await ledger.ranges.of(last.id);
    // A run that loaded has read all that matters. Any other may have stopped short of the bytes that were corrected.
    const readUpTo = ranges.reduce((end, { start, length }) => (start > end ? end : Math.max(end, start + length)), 0);
    const hasLoaded = last.status === 'success' || last.status === 'partial';
    const isComparable = readUpTo >= file.size || (hasLoaded && ranges.length > 0);
    return isComparable && (await holds(source, file, ranges)) ? 'unchanged' : undefined;
  }

  async #discard(ledger: Ledger, file: StoredFile, sighting: 'older' | 'unchanged'): Promise<void> {
    const { sync } = this.#lease.run;
    await ledger.versions.record(sync, [{ file, sighting, runId: null }]);
    if (sighting === 'older') await ledger.syncs.countIgnored(sync, 'older_than_sync', 1);
  }
}
