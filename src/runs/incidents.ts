import type { Sync } from '../config/sync.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { RUN_PARTS, type Wait } from '../ledger/waits.ts';
import { isChannel } from '../notify/channel.ts';
import { FILES_AGAIN, type Notice, noticeOfSilence, noticeOfWait, WAIT_IS_OVER } from '../notify/notice.ts';

/** The keys under which the ledger remembers that people have been told of an incident, until it is over. */
export const WAITING = 'incident: waiting';
const SILENCE = 'incident: silence';

async function close(ledger: Ledger, sync: Sync, incident: string, notice: Notice): Promise<void> {
  if (!(await ledger.notices.wasTold(sync.name, incident))) return;
  await ledger.transaction(async (tx) => {
    if ((await tx.notices.forgetTold(sync.name, incident)) && sync.notify.recovery) await tx.notices.add(sync, notice);
  });
}

/** Each wait that has lasted long enough becomes a notice, once. Waits with one cause are one incident. */
async function tellOfWaits(ledger: Ledger, sync: Sync, waits: readonly Wait[]): Promise<void> {
  const told = new Set(waits.filter(({ alerted }) => alerted).map(({ code }) => code));
  for (const wait of waits) {
    if (wait.alerted || !(wait.urgent || Date.now() - wait.since >= sync.notify.waitingFor)) continue;
    await ledger.transaction(async (tx) => {
      if (!(await tx.waits.markAlerted(wait)) || told.has(wait.code)) return;
      await tx.notices.isNews(sync.name, WAITING);
      await tx.notices.add(sync, noticeOfWait(wait, wait.since));
    });
    told.add(wait.code);
  }
  if (waits.length === 0) await close(ledger, sync, WAITING, WAIT_IS_OVER);
}

/** Tells of lasting waits and of their end, and returns the reasons for all of them. */
export async function reviewWaits(ledger: Ledger, sync: Sync, hasRuns: boolean): Promise<string[]> {
  const all = await ledger.waits.of(sync.name);
  const waits = all.filter(({ part }) => hasRuns || !RUN_PARTS.includes(part));
  if (waits.length < all.length) await ledger.waits.clear(sync.name, RUN_PARTS);
  const ofLoading = waits.filter(({ part }) => !isChannel(part));
  await tellOfWaits(ledger, sync, ofLoading);
  return [...new Set(waits.map(({ message }) => message))];
}

/** Tells once that no file has come for `notify.noFileFor`, and once that one has. */
export async function reviewSilence(ledger: Ledger, sync: Sync, { state, beganAt }: SyncRecord): Promise<void> {
  const { noFileFor } = sync.notify;
  if (noFileFor === undefined || state !== 'active') return;
  const since = (await ledger.runs.lastArrival(sync.name)) ?? beganAt;
  if (Date.now() - since < noFileFor) return close(ledger, sync, SILENCE, FILES_AGAIN);
  if (await ledger.notices.wasTold(sync.name, SILENCE)) return;
  await ledger.transaction(async (tx) => {
    if (await tx.notices.isNews(sync.name, SILENCE)) await tx.notices.add(sync, noticeOfSilence(sync, since));
  });
}
