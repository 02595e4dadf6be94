import type { DataPoints } from '../changes/comparer.ts';
import { type Counts, rowsRead } from '../deliver/progress.ts';
import type { Run } from '../ledger/runs.ts';
import type { RunStatus } from '../ledger/tables.ts';

/** A run as users see it. Times are ISO 8601. */
export interface RunReport extends Counts {
  readonly id: string;
  readonly sync: string;
  readonly file: string;
  readonly status: RunStatus;
  /** Always delivered + unchanged + rejected. */
  readonly read: number;
  /** Null unless the destination has a sync with `changesOnly`. */
  readonly dataPoints: DataPoints | null;
  readonly startedAt: string | null;
  readonly finishedAt: string | null;
  /** Why it failed, is held or was superseded. */
  readonly error: string | null;
  readonly errorCode: string | null;
}

export function isoTime(time: number | null): string | null {
  return time === null ? null : new Date(time).toISOString();
}

export function reportOf({ id, sync, file, status, progress, startedAt, finishedAt, error }: Run): RunReport {
  const { delivered, unchanged, rejected, resent } = progress;
  return {
    id,
    sync,
    file,
    status,
    read: rowsRead(progress),
    delivered,
    unchanged,
    rejected,
    resent,
    dataPoints: progress.dataPoints ?? null,
    startedAt: isoTime(startedAt),
    finishedAt: isoTime(finishedAt),
    error: error?.message ?? null,
    errorCode: error?.code ?? null,
  };
}
