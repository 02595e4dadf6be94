import type { Sync } from '../config/sync.ts';
import { Fault } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { Mailer } from './mailer.ts';

const NOTICES_PER_EMAIL = 20_000;
const CLAIM_MS = 90_000;
const RETRY_MS = 5000;
// The gap after an email doubles with each one sent in the last hour, so a flood of notices becomes a few digests.
const FIRST_GAP_MS = 1000;
const LONGEST_GAP_MS = 900_000;
const HOUR_MS = 3_600_000;

/** Whether there is mail to send now. If so, no one else is told the same for a while. */
export async function claimMail(ledger: Ledger, { name, mailDueAt }: SyncRecord): Promise<boolean> {
  if (mailDueAt > Date.now() || (await ledger.notices.unsent(name, 1)).length === 0) return false;
  return ledger.syncs.claimMail(name, CLAIM_MS);
}

/** Sends all that waits as one email. If that fails it stays in the outbox, and `status` says why. */
export async function sendOutbox(ledger: Ledger, mailer: Mailer | undefined, sync: Sync): Promise<void> {
  const unsent = await ledger.notices.unsent(sync.name, NOTICES_PER_EMAIL);
  if (unsent.length === 0) return;
  try {
    if (sync.notify.emails.length > 0)
      await mailer?.send(
        sync,
        unsent.map(({ notice }) => notice),
      );
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    await ledger.waits.note(sync.name, 'mail', error);
    return ledger.syncs.update(sync.name, { mailDueAt: Date.now() + RETRY_MS });
  }
  await ledger.transaction(async (tx) => {
    await tx.notices.markSent(unsent.map(({ id }) => id));
    await tx.waits.clear(sync.name, ['mail']);
    const recent = await tx.notices.countEmailsSince(sync.name, Date.now() - HOUR_MS);
    await tx.syncs.update(sync.name, { mailDueAt: Date.now() + Math.min(FIRST_GAP_MS * 2 ** recent, LONGEST_GAP_MS) });
  });
}
