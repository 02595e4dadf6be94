import type { Sync } from '../config/sync.ts';
import { Fault } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { CHANNELS, type Channel } from './channel.ts';
import type { Notifier } from './notifier.ts';

const NOTICES_PER_MESSAGE = 20_000;
const CLAIM_MS = 90_000;
const RETRY_MS = 5000;
// The gap after a message doubles with each one sent in the last hour, so a flood of notices becomes a few digests.
const FIRST_GAP_MS = 1000;
const LONGEST_GAP_MS = 900_000;
const HOUR_MS = 3_600_000;

/** The channels that have something to send now. No one else is told the same for a while. */
export async function claimChannels(ledger: Ledger, record: SyncRecord): Promise<Channel[]> {
  const claimed: Channel[] = [];
  for (const channel of CHANNELS) {
    if (record[`${channel}DueAt`] > Date.now()) continue;
    if ((await ledger.notices.unsent(record.name, channel, 1)).length === 0) continue;
    if (await ledger.notices.claim(record.name, channel, CLAIM_MS)) claimed.push(channel);
  }
  return claimed;
}

/** Sends all that waits as one message. If that fails it stays in the outbox, and `status` says why. */
export async function sendOutbox(ledger: Ledger, notifier: Notifier, sync: Sync, channel: Channel): Promise<void> {
  const unsent = await ledger.notices.unsent(sync.name, channel, NOTICES_PER_MESSAGE);
  if (unsent.length === 0) return;
  try {
    const notices = unsent.map(({ notice }) => notice);
    await notifier.send(sync, channel, notices);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    await ledger.waits.note(sync.name, channel, error);
    return ledger.notices.postpone(sync.name, channel, RETRY_MS);
  }
  await ledger.transaction(async (tx) => {
    await tx.notices.markSent(unsent.map(({ id }) => id));
    await tx.waits.clear(sync.name, [channel]);
    const recent = await tx.notices.countMessagesSince(sync.name, channel, Date.now() - HOUR_MS);
    await tx.notices.postpone(sync.name, channel, Math.min(FIRST_GAP_MS * 2 ** recent, LONGEST_GAP_MS));
  });
}
