import type { Sync } from '../config/sync.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { KnownVersion, Seen } from '../ledger/versions.ts';
import type { FileSource, ListingPage, StoredFile } from '../sources/source.ts';
import type { SyncContext } from './context.ts';
import { isOlderThanSync } from './registration.ts';
import { queueVersions } from './versions.ts';

const NEVER = Number.MAX_SAFE_INTEGER;

/** The file may still be being written. Its time is rounded down, so it may be up to a second younger than it seems. */
export function isUnsettled(file: StoredFile, { settle, trustsMd5 }: Sync, { now }: ListingPage): boolean {
  if (trustsMd5 && file.md5 !== null && file.size > 0) return file.incomplete;
  return file.incomplete || (settle > 0 && now - file.modifiedAt <= settle);
}

/** The version whose content the file is known to have: by its ETag or, after a metadata edit, by its MD5. */
export function sameVersion(file: StoredFile, versions: readonly KnownVersion[] = []): KnownVersion | undefined {
  const last = versions.at(-1);
  const hasSameContent = file.md5 !== null && last?.md5 === file.md5 && last.size === file.size;
  return versions.find(({ etag }) => etag === file.etag) ?? (hasSameContent ? last : undefined);
}

/** Returns the files that were passed over because they have not settled. */
async function recordPage(ledger: Ledger, sync: Sync, record: SyncRecord, page: ListingPage): Promise<StoredFile[]> {
  const known = await ledger.versions.of(
    sync.name,
    page.files.map(({ name }) => name),
  );
  const older: Seen[] = [];
  const fresh: StoredFile[] = [];
  const unsettled: StoredFile[] = [];
  for (const file of page.files) {
    const same = sameVersion(file, known.get(file.name));
    // A file that was too old is taken after all once `since` has been moved back past it.
    if (same && (same.sighting !== 'older' || isOlderThanSync(same.modifiedAt, sync, record))) continue;
    if (isOlderThanSync(file.modifiedAt, sync, record)) older.push({ file, sighting: 'older', runId: null });
    else if (isUnsettled(file, sync, page)) unsettled.push(file);
    else fresh.push(file);
  }
  await ledger.versions.record(sync.name, older);
  if (fresh.length > 0) await ledger.syncs.advance(sync.name);
  await queueVersions(ledger, sync.name, 'listing', fresh);
  return unsettled;
}

/** How soon to look again at a file that was passed over. A copy may never complete, so it gets fewer and fewer looks. */
function nextLookIn(file: StoredFile, { settle }: Sync, { now }: ListingPage): number {
  return Math.max(settle, file.incomplete ? now - file.modifiedAt : 0) + 1000;
}

/** Files newer than this must wait, because an older one that a scheduled, ordered sync has yet to queue would undo them. */
export function orderKnownUntil({ ordered, schedule }: Sync, { listMarker, listUnsettledAt }: SyncRecord): number {
  if (!ordered || !schedule) return NEVER;
  return listMarker === null ? (listUnsettledAt ?? NEVER) - 1 : 0;
}

export function isListingDue({ listMarker, listDueAt }: SyncRecord): boolean {
  return listMarker !== null || listDueAt <= Date.now();
}

/** When a sync that has just become active looks for new data. */
export function firstListingAt({ listEvery, schedule }: Sync, endsAt: number): number {
  return (listEvery === 'off' && !schedule) || endsAt < Date.now() ? NEVER : 0;
}

/** Lists one page of the folder, and queues what is new. The place is kept in the ledger, so any worker can go on. */
export async function listPage(
  { sync, source, ledger }: SyncContext<FileSource>,
  record: SyncRecord,
  signal: AbortSignal,
): Promise<void> {
  if (record.listMarker === null) {
    const listDueAt = sync.listEvery === 'off' ? NEVER : Date.now() + sync.listEvery;
    const nothingSeen = { listMarker: '', listUnsettled: 0, listUnsettledAt: null };
    await ledger.syncs.update(sync.name, { ...nothingSeen, listDueAt, listStartedAt: Date.now() });
  }
  const page = await source.list(record.listMarker || null, signal).catch(async (error: unknown) => {
    // A marker can expire, so a listing that failed starts over.
    if (!signal.aborted) await ledger.syncs.update(sync.name, { listMarker: '' });
    throw error;
  });
  await ledger.transaction(async (tx) => {
    const { listDueAt, listUnsettled, listUnsettledAt } = await tx.syncs.lock(sync.name);
    const passedOver = await recordPage(tx, sync, record, page);
    // A copy takes its time from its completion, and no one should wait for that.
    const times = passedOver.filter(({ incomplete }) => !incomplete).map(({ modifiedAt }) => modifiedAt);
    await tx.syncs.update(sync.name, {
      listMarker: page.next,
      listUnsettled: listUnsettled + times.length,
      listUnsettledAt: Math.min(listUnsettledAt ?? NEVER, ...times),
      listDueAt: Math.min(listDueAt, ...passedOver.map((file) => Date.now() + nextLookIn(file, sync, page))),
    });
  });
}
