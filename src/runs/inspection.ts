import { Fault } from '../fault.ts';
import { versionOf } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { Sighting } from '../ledger/tables.ts';
import type { StoredFile } from '../sources/source.ts';
import type { SyncContext } from './context.ts';
import type { Lease } from './lease.ts';
import { fileGone, holds, type PatientSource, PinnedFile } from './pinned-file.ts';
import { isOlderThanSync } from './registration.ts';
import type { Trouble } from './trouble.ts';
import { adoptVersion, earlierRuns, hasBegunSending } from './versions.ts';

/** The blob turned out to need no run. */
export interface Needless {
  readonly file: StoredFile;
  readonly sighting: Extract<Sighting, 'older' | 'unchanged'>;
}

function patientSource({ source }: SyncContext, trouble: Trouble, signal: AbortSignal): PatientSource {
  return {
    read: (file, offset, length) => trouble.outlast(() => source.read(file, offset, length, signal), signal),
    inspect: (name) =>
      trouble.outlast(async () => {
        const file = await source.inspect(name, signal);
        if (!file?.incomplete) return file;
        throw new Fault(
          'wait',
          'copy_incomplete',
          'The copy into a blob has not completed. If it has failed, copy it again or dismiss the run.',
        );
      }, signal),
  };
}

/** A listing cannot tell a metadata edit from an upload, but the bytes that the file's last run read can. */
async function repeatsLastRun(
  { ledger }: SyncContext,
  { run }: Lease,
  source: PatientSource,
  file: StoredFile,
): Promise<boolean> {
  const [last] = await earlierRuns(ledger, run);
  if (last?.size !== file.size || last.status === 'superseded') return false;
  const ranges = await ledger.ranges.of(last.id);
  return (ranges.length > 0 || file.size === 0) && (await holds(source, file, ranges)) === true;
}

/** Looks at the run's blob as it is now. If its ETag has changed, the result must be repinned before it is read. */
export async function inspect(
  context: SyncContext,
  record: SyncRecord,
  lease: Lease,
  trouble: Trouble,
  signal: AbortSignal,
): Promise<{ pinned: PinnedFile; present: StoredFile } | Needless> {
  const { run } = lease;
  const source = patientSource(context, trouble, signal);
  const present = await source.inspect(run.file);
  if (!present) throw fileGone();
  const isNew = !hasBegunSending(run) && !run.approved;
  if (isNew && present.etag === run.etag) {
    if (run.origin === 'event' && isOlderThanSync(present.modifiedAt, context.sync, record))
      return { file: present, sighting: 'older' };
    if (run.origin === 'listing' && (await repeatsLastRun(context, lease, source, present)))
      return { file: present, sighting: 'unchanged' };
  }
  const size = present.etag === run.etag ? present.size : (run.size ?? present.size);
  const adopt = (file: StoredFile): Promise<boolean> =>
    lease.write((ledger) => adoptVersion(ledger, run, file), { changesHistory: true });
  const pinned = new PinnedFile(
    source,
    { ...present, ...versionOf(run), size },
    await context.ledger.ranges.of(run.id),
    adopt,
  );
  return { pinned, present };
}
