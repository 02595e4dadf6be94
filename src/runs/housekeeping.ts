import { setImmediate } from 'node:timers/promises';
import type { Ledger } from '../ledger/ledger.ts';

const DAY_MS = 86_400_000;
// Longer than a message can stay hidden.
const KEEP_FOREIGN_MS = 8 * DAY_MS;

/** Removes what the ledger keeps only for a time. */
export async function prune(ledger: Ledger, keepRejectsMs: number): Promise<void> {
  const now = Date.now();
  while (await ledger.rejects.prune(now - keepRejectsMs)) await setImmediate();
  for await (const _ of ledger.memories.prune(now)) await setImmediate();
  await ledger.tracking.prune(now - keepRejectsMs);
  await ledger.notices.prune(now - DAY_MS);
  await ledger.messages.prune(now - KEEP_FOREIGN_MS);
}
