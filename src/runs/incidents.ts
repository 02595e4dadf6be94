import type { Sync } from '../config/sync.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { RUN_PARTS } from '../ledger/waits.ts';
import { noticeOfWait } from '../notify/notice.ts';

/**
 * Turns each wait that has lasted long enough into a notice, once, and returns the reasons for all of them.
 * Waits with one cause are one incident.
 */
export async function reviewWaits(ledger: Ledger, sync: Sync, hasRuns: boolean): Promise<string[]> {
  const all = await ledger.waits.of(sync.name);
  const waits = all.filter(({ part }) => hasRuns || !RUN_PARTS.includes(part));
  if (waits.length < all.length) await ledger.waits.clear(sync.name, RUN_PARTS);
  const told = new Set(waits.filter(({ alerted }) => alerted).map(({ code }) => code));
  for (const wait of waits) {
    const isDue =
      !wait.alerted && wait.part !== 'mail' && (wait.urgent || Date.now() - wait.since >= sync.notify.waitingFor);
    if (!isDue || sync.notify.emails.length === 0) continue;
    await ledger.transaction(async (tx) => {
      const isFirst = (await tx.waits.markAlerted(wait)) && !told.has(wait.code);
      if (isFirst) await tx.notices.add(sync.name, noticeOfWait(wait, wait.since));
    });
    told.add(wait.code);
  }
  return [...new Set(waits.map(({ message }) => message))];
}
