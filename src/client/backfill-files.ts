import type { Sync } from '../config/sync.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { inPieces } from '../ledger/store.ts';
import { isUnsettled, sameVersion } from '../runs/listing.ts';
import { isOlderThanSync } from '../runs/registration.ts';
import { passOn, queueVersions } from '../runs/versions.ts';
import { allPages, type FileSource, type ListingPage, type StoredFile } from '../sources/source.ts';
import type { Backfill, BackfillOptions } from './backfill.ts';
import { requireConsent, risksOf } from './consent.ts';

/** Which of the files a backfill takes, and whether any of those has had a run. */
async function select(
  ledger: Ledger,
  sync: Sync,
  files: readonly StoredFile[],
  reload: boolean,
): Promise<{ taken: StoredFile[]; repeats: boolean }> {
  const known = await ledger.versions.of(
    sync.name,
    files.map(({ name }) => name),
  );
  const open = new Set(
    (reload ? await ledger.runs.find(sync.name, { statuses: ['queued', 'held', 'running'] }) : []).map(({ id }) => id),
  );
  const taken: StoredFile[] = [];
  let repeats = false;
  for (const file of files) {
    const versions = known.get(file.name) ?? [];
    const same = sameVersion(file, versions);
    // A new ETag of a loaded file may be a metadata edit. The sync's own listing can tell.
    const isNew = same ? same.sighting === 'older' : versions.every(({ sighting }) => sighting === 'older');
    if (!isNew && (!reload || open.has(same?.runId ?? ''))) continue;
    taken.push(file);
    repeats ||= !isNew;
  }
  return { taken, repeats };
}

/** A file's failed runs give way to the new one, or a later `retry` would load it twice. */
async function queueBackfill(ledger: Ledger, sync: string, files: readonly StoredFile[]): Promise<string[]> {
  const ids = await queueVersions(ledger, sync, 'backfill', files);
  const idOfFile = new Map(files.map(({ name }, index) => [name, ids[index]]));
  for (const run of await ledger.runs.find(sync, { statuses: ['failed'] })) {
    const next = idOfFile.get(run.file);
    if (next === undefined || run.origin === 'replay') continue;
    const error = { code: 'reloaded', message: `The file was loaded again, in run ${next}.` };
    await ledger.runs.update(run.id, { status: 'superseded', error });
    await passOn(ledger, run, next);
  }
  return ids;
}

export async function backfillFiles(
  ledger: Ledger,
  sync: Sync,
  source: FileSource,
  options: BackfillOptions,
): Promise<Backfill> {
  const { since, until, reload = false, dryRun } = options;
  const { name } = sync;
  const record = await ledger.syncs.get(name);
  const isWanted = (file: StoredFile, page: ListingPage): boolean => {
    if (file.incomplete || file.modifiedAt < Number(since ?? 0) || (until && file.modifiedAt >= Number(until)))
      return false;
    // A newer file that may still be being written is left to its event, or to the next listing.
    return reload || isOlderThanSync(file.modifiedAt, sync, record) || !isUnsettled(file, sync, page);
  };
  const found: StoredFile[] = [];
  let wereDelivered = false;
  for await (const page of allPages(source, new AbortController().signal)) {
    const { taken, repeats } = await select(
      ledger,
      sync,
      page.files.filter((file) => isWanted(file, page)),
      reload,
    );
    found.push(...taken);
    wereDelivered ||= repeats;
  }
  // Oldest first, so that an ordered sync may begin while the rest is being queued.
  found.sort((a, b) => a.modifiedAt - b.modifiedAt);
  const files = found.map(({ name, size }) => ({ name, size }));
  if (dryRun || !found[0]) return { files, runs: [] };
  await requireConsent(await risksOf(ledger, sync, { modifiedAt: found[0].modifiedAt, wereDelivered }), options);
  const runs: string[] = [];
  for (const piece of inPieces(found)) {
    // Selected again, because the sync has gone on since.
    const queued = await ledger.changeHistory(name, async (tx) =>
      queueBackfill(tx, name, (await select(tx, sync, piece, reload)).taken),
    );
    runs.push(...queued);
  }
  return { files, runs };
}
