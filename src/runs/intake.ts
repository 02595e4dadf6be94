import type { Sync } from '../config/sync.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { FOREIGN, NO_RUN } from '../ledger/messages.ts';
import type { Run } from '../ledger/runs.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { noticeOfForeignMessage, noticeOfRun } from '../notify/notice.ts';
import type { EventQueue, FileVersion, IgnoreReason, QueueMessage } from '../sources/source.ts';
import type { SyncContext } from './context.ts';
import { OVERWRITTEN } from './pinned-file.ts';
import { isOlderThanSync } from './registration.ts';
import { queueVersions } from './versions.ts';

const DELETES_AT_ONCE = 32;
const MOST_KEPT_BATCHES = 20;

/** A run took a new ETag for a metadata edit, and an event now shows it was an upload: an earlier version went unloaded. */
async function recordOverwrite(ledger: Ledger, sync: Sync, lost: FileVersion): Promise<void> {
  const [id] = (await ledger.runs.queue(sync.name, 'event', [lost])) as [string];
  await ledger.runs.update(id, { status: 'superseded', error: OVERWRITTEN, finishedAt: Date.now() });
  const notice = noticeOfRun(sync, (await ledger.runs.get(id)) as Run, []);
  if (notice) await ledger.notices.add(sync, notice);
}

/** The run that loads this version: the one that it has, or a new one. */
async function runFor(ledger: Ledger, sync: Sync, file: FileVersion): Promise<string> {
  const versions = (await ledger.versions.of(sync.name, [file.name])).get(file.name) ?? [];
  const known = versions.find(({ etag }) => etag === file.etag);
  if (!known?.runId) return (await queueVersions(ledger, sync.name, 'event', [file]))[0] as string;
  if (known.sighting === 'event') return known.runId;
  const lost =
    known.sighting === 'adopted' && versions.findLast(({ runId, etag }) => runId === known.runId && etag !== file.etag);
  if (lost) await recordOverwrite(ledger, sync, { name: file.name, etag: lost.etag, modifiedAt: lost.modifiedAt });
  if (known.sighting === 'listing')
    await ledger.runs.update(known.runId, { origin: 'event' }, { statuses: ['queued'] });
  await ledger.versions.record(sync.name, [{ file, sighting: 'event', runId: known.runId }]);
  return known.runId;
}

async function recordMessages(ledger: Ledger, sync: Sync, messages: readonly QueueMessage[]): Promise<void> {
  const ignored: IgnoreReason[] = [];
  for (const message of messages) {
    const runIds = message.events ? [] : [FOREIGN];
    for (const event of message.events ?? []) {
      if (typeof event === 'string') ignored.push(event);
      else runIds.push(await runFor(ledger, sync, event));
    }
    await ledger.messages.add(sync.name, message, runIds.length > 0 ? runIds : [NO_RUN]);
    if (!message.events) await ledger.notices.add(sync, noticeOfForeignMessage(sync, message.id));
  }
  for (const [reason, { length }] of Map.groupBy(ignored, (reason) => reason)) {
    await ledger.syncs.countIgnored(sync.name, reason, length);
  }
}

/** Records what the messages announce. Returns how many were not known before. */
function takeIn({ sync, ledger }: SyncContext, record: SyncRecord, received: readonly QueueMessage[]): Promise<number> {
  const messages = received.map((message): QueueMessage => {
    const isOld = (event: FileVersion | IgnoreReason): boolean =>
      typeof event !== 'string' && isOlderThanSync(event.modifiedAt, sync, record);
    return { ...message, events: message.events?.map((event) => (isOld(event) ? 'older_than_sync' : event)) };
  });
  return ledger.transaction(async (tx) => {
    await tx.syncs.lock(sync.name);
    const unknown: QueueMessage[] = [];
    for (const message of messages) if (!(await tx.messages.refresh(sync.name, message))) unknown.push(message);
    if (unknown.some(({ events }) => events?.some((event) => typeof event !== 'string')))
      await tx.syncs.advance(sync.name);
    await recordMessages(tx, sync, unknown);
    return unknown.length;
  });
}

/** Says whether it found new messages. It reads on past those that are kept, which come back again and again. */
export async function receiveEvents(
  context: SyncContext,
  queue: EventQueue,
  record: SyncRecord,
  signal: AbortSignal,
): Promise<boolean> {
  for (let batch = 0; batch < MOST_KEPT_BATCHES; batch++) {
    const received = await queue.receive(signal);
    if (received.length === 0) break;
    if ((await takeIn(context, record, received)) > 0) return true;
  }
  return false;
}

/** Deletes the messages that wait for nothing any more: those of one run, or all of the sync's. */
export async function deleteMessages(
  { sync, source, ledger }: SyncContext,
  signal: AbortSignal,
  runId?: string,
): Promise<void> {
  const queue = source.kind === 'files' && source.queue;
  if (!queue) return;
  const messages = await ledger.messages.deletable(sync.name, runId);
  while (messages.length > 0) {
    const batch = messages.splice(0, DELETES_AT_ONCE);
    await Promise.all(batch.map((message) => queue.delete(message, signal)));
    await ledger.withSyncLocked(sync.name, (tx) => tx.messages.remove(sync.name, batch));
  }
}
