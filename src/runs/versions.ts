import { rowsRead } from '../deliver/progress.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import type { Origin } from '../ledger/tables.ts';
import type { KnownVersion, Seen } from '../ledger/versions.ts';
import type { FileVersion, StoredFile } from '../sources/source.ts';

/** Queues a run for each version, and returns their ids. Like all here, it belongs inside `changeHistory`. */
export async function queueVersions(
  ledger: Ledger,
  sync: string,
  origin: Origin,
  files: readonly Seen['file'][],
): Promise<string[]> {
  if (files.length === 0) return [];
  const names = files.map(({ name }) => name);
  // A file's own time has whole seconds, and an event's is later. What is there now is older than none of its runs.
  const times = origin === 'event' ? undefined : await ledger.runs.latestTimes(sync, names);
  const stamped = files.map((file) => ({ ...file, modifiedAt: Math.max(file.modifiedAt, times?.get(file.name) ?? 0) }));
  const ids = await ledger.runs.queue(sync, origin, stamped);
  await ledger.versions.record(
    sync,
    files.map((file, index) => ({ file, sighting: origin, runId: ids[index] as string })),
  );
  await ledger.runs.releaseHeld(sync, names);
  return ids;
}

export async function knownVersion(
  ledger: Ledger,
  sync: string,
  { name, etag }: FileVersion,
): Promise<KnownVersion | undefined> {
  return (await ledger.versions.of(sync, [name])).get(name)?.find((version) => version.etag === etag);
}

/** Lets a run go on under a new ETag, unless an event has shown that one to be a new upload, or it has been loaded. */
export async function adoptVersion(ledger: Ledger, run: Run, file: StoredFile): Promise<boolean> {
  const known = await knownVersion(ledger, run.sync, file);
  if (known?.runId && known.runId !== run.id) {
    // A run that a listing queued for the new ETag would only find that it has nothing to add.
    const isWaiting = known.sighting === 'listing' && (await ledger.runs.get(known.runId))?.startedAt === null;
    if (!isWaiting) return false;
    await ledger.runs.remove(known.runId);
  }
  if (known?.runId !== run.id) await ledger.versions.record(run.sync, [{ file, sighting: 'adopted', runId: run.id }]);
  await ledger.runs.update(run.id, { etag: file.etag });
  return true;
}

/** Makes sure that the new version has a run, and has the old one's messages wait for it. */
export async function handOver(ledger: Ledger, run: Run, successor: StoredFile): Promise<void> {
  const known = await knownVersion(ledger, run.sync, successor);
  const origin = run.origin === 'backfill' ? 'backfill' : 'listing';
  const [next] = known?.runId ? [known.runId] : await queueVersions(ledger, run.sync, origin, [successor]);
  await passOn(ledger, run, next as string);
}

/** Whatever waits for the run now waits for another. */
export async function passOn(ledger: Ledger, run: Run, next: string): Promise<void> {
  await ledger.versions.handOver(run.sync, run.file, run.id, next);
  await ledger.messages.handOver(run.id, next);
}

/** The other runs of the run's file that have ended, newest first. */
export async function earlierRuns(ledger: Ledger, run: Run): Promise<Run[]> {
  const runs = await ledger.runs.find(run.sync, { file: run.file });
  return runs
    .filter(({ id, finishedAt }) => id !== run.id && finishedAt !== null)
    .sort((a, b) => Number(b.finishedAt) - Number(a.finishedAt));
}

/** The run that sent part of an earlier version of a file, if no version has been loaded whole since. */
export function interruptedRun(earlier: readonly Run[]): Run | undefined {
  for (const run of earlier) {
    if (run.status === 'success' || run.status === 'partial' || run.status === 'dismissed') return undefined;
    const { delivered, resent, inDoubt } = run.progress;
    if (delivered > 0 || resent > 0 || inDoubt.length > 0) return run;
  }
  return undefined;
}

export function hasBegunSending({ progress }: Run): boolean {
  return rowsRead(progress) > 0 || progress.resent > 0 || progress.inDoubt.length > 0;
}
