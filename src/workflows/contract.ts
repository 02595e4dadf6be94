import type { Problem } from '../fault.ts';
import type { SyncState } from '../ledger/tables.ts';
import type { Channel } from '../notify/channel.ts';
import type { LedgerMark } from '../runs/registration.ts';

export const SYNC_WORKFLOW = 'syncWorkflow';
export const SCHEDULED_WORKFLOW = 'scheduledWorkflow';
export const SIGNALS = { pause: 'paused', resume: 'active', stop: 'stopped' } as const satisfies Record<
  string,
  SyncState
>;
export const STATUS_QUERY = 'status';

export function syncWorkflowId(sync: string): string {
  return `sync/${sync}`;
}

/** Something that keeps a sync from working, and that its ledger cannot be told of. */
export interface Obstacle extends Problem {
  readonly since: number;
}

/** Who has heard of an obstacle. */
export interface Alerted {
  readonly told: readonly Channel[];
  /** No channel is left to tell. */
  readonly alerted: boolean;
}

/** An obstacle that may come and go, as one does that only some workers have. */
export interface Incident extends Alerted {
  readonly obstacle: Obstacle;
  readonly lastSeenAt: number;
  readonly isPresent: boolean;
}

/** Users give `sync`, and maybe `all`. The rest is what one run of the workflow passes to the next. */
export interface SyncInput {
  readonly sync: string;
  /** The first run of a scheduled sync may send past events, purchases, Canvas triggers or deletes. */
  readonly all?: boolean;
  readonly wanted?: SyncState;
  readonly state?: SyncState;
  readonly mark?: LedgerMark;
  readonly startedAt?: number;
  readonly filesStarted?: number;
  readonly incident?: Incident;
}

/** The answer to the `status` query, and the workflow's result. */
export interface SyncWorkflowStatus {
  readonly sync: string;
  /** `starting` until the first state has reached the ledger. */
  readonly state: SyncState | 'starting';
  readonly filesStarted: number;
  /** Why the sync is waiting, if it is. */
  readonly waitingFor: readonly string[];
  readonly obstacle: Obstacle | null;
  readonly mark: LedgerMark | null;
}

export interface FileInput {
  readonly sync: string;
  readonly run: string;
  readonly file: string;
  readonly ledger: string;
  /** Whether to set search attributes. */
  readonly isSearchable?: boolean;
}
