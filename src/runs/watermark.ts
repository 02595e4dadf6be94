import type { Sync } from '../config/sync.ts';
import type { Query } from '../ledger/queries.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { floorTo, type TimeRange } from '../sources/query-source.ts';

export function nanosOf(epochMs: number): bigint {
  return BigInt(epochMs) * 1_000_000n;
}

export function timeRangeOf(since: Date | undefined, until: Date | undefined): TimeRange {
  const [from, before] = [since, until].map((time) => time && String(nanosOf(Number(time))));
  return { from, before };
}

function laterOf(time: string | undefined, other: bigint): string {
  return time !== undefined && BigInt(time) > other ? time : String(other);
}

/** A `since` that has been moved forward cuts the range. */
export function fromSince({ since }: Sync, from: string | undefined): TimeRange {
  return { from: since ? laterOf(from, nanosOf(since)) : from };
}

/**
 * The watermark: where the run after this one starts. It trails the newest row by `lookback`, so that a row that commits
 * late is still found, and it never moves back. What it has not passed is told from new rows by the segments.
 */
export function watermarkAfter({ range, result }: Query, lookbackMs: number): string | undefined {
  if (!result?.newest) return range.from;
  const trailing = BigInt(result.newest) - nanosOf(lookbackMs);
  return String(floorTo(BigInt(laterOf(range.from, trailing)), BigInt(result.step ?? 1)));
}

/** Where the sync's own runs began. */
export function firstFrom(sync: Sync, record: SyncRecord | undefined): string | undefined {
  const since = sync.since ?? record?.takesFrom ?? 0;
  return since === 0 ? undefined : String(nanosOf(since));
}
