import { formatSettings } from '../formats/settings.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';
import type { Reading } from './reading.ts';

const SUFFIX = ' (replay)';
const FORMAT = formatSettings.parse({ format: 'jsonl', maxFileSize: Number.MAX_SAFE_INTEGER });

/** The file that a run's rows first came from. */
export function firstFileOf({ origin, file }: Run): string {
  return origin === 'replay' ? file.slice(0, -SUFFIX.length) : file;
}

export function replayNameOf(run: Run): string {
  return firstFileOf(run) + SUFFIX;
}

/** Reads the rejected rows that were stored for a replay. */
export function replayReading(ledger: Ledger, { id, file }: Run): Reading {
  return {
    open: async () => ({ name: file, format: FORMAT, bytes: await ledger.replays.open(id) }),
    async conclude(tx, { status }): Promise<{ isNews: boolean }> {
      if (status === 'success') await tx.replays.remove(id);
      if (status === 'partial') await tx.replays.empty(id);
      return { isNews: true };
    },
  };
}
