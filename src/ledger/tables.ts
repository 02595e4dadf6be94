import type { Generated } from 'kysely';

export type SyncState = 'active' | 'paused' | 'stopped';

export const RUN_STATUSES = [
  'queued',
  'held',
  'running',
  'success',
  'partial',
  'failed',
  'superseded',
  'dismissed',
] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];

/** What queued a run. */
export type Origin = 'event' | 'listing' | 'backfill' | 'replay' | 'query';

/**
 * How a version of a file came to be known: as a run's origin, or
 * `adopted`: its ETag appeared under a run whose bytes it matched;
 * `unchanged`: a listing found only its metadata changed;
 * `older`: a listing found it older than the sync.
 */
export type Sighting = Origin | 'adopted' | 'unchanged' | 'older';

/**
 * Times are epoch milliseconds. Text that comes from a file is stored as JSON, because PostgreSQL cannot hold NUL.
 * A file is keyed by a digest of its name, because PostgreSQL cannot index the longest names.
 */
export interface Tables {
  ledger: { id: string };
  syncs: {
    name: string;
    state: SyncState;
    beganAt: number;
    /** Data older than this is left to `backfill`, unless the config has a `since`. */
    takesFrom: number;
    container: string;
    folder: string;
    queue: string;
    destination: string;
    revision: Generated<number>;
    poller: string | null;
    /** Null between listings, and empty before a listing's first page. */
    listMarker: string | null;
    /** How many files the last listing passed over because they had not settled. */
    listUnsettled: Generated<number>;
    /** When the oldest of those was last written. */
    listUnsettledAt: number | null;
    listDueAt: Generated<number>;
    listStartedAt: Generated<number>;
    mailDueAt: Generated<number>;
    webhookDueAt: Generated<number>;
  };
  ignored: { sync: string; reason: string; count: number };
  runs: {
    id: string;
    sync: string;
    origin: Origin;
    file: string;
    fileKey: string;
    etag: string;
    modifiedAt: number;
    size: number | null;
    status: RunStatus;
    approved: Generated<number>;
    /** Digests of the settings that it began under. There are several mappings once a change has been held. */
    layout: string | null;
    mappings: string | null;
    progress: string;
    error: string | null;
    queuedAt: number;
    offeredAt: Generated<number>;
    startedAt: number | null;
    finishedAt: number | null;
    leaseOwner: string | null;
    leaseUntil: Generated<number>;
  };
  versions: {
    sync: string;
    fileKey: string;
    etag: string;
    modifiedAt: number;
    size: number | null;
    md5: string | null;
    sighting: Sighting;
    runId: string | null;
  };
  ranges: { runId: string; start: number; length: number; digest: string };
  rejects: { runId: string; row: number; code: string; detail: string; createdAt: number; replayedIn: string | null };
  replays: { runId: string; bytes: Uint8Array; origin: string };
  messages: { sync: string; id: string; runId: string; receipt: string; seenAt: number };
  waits: {
    sync: string;
    part: string;
    /** The run that met it last, if a run did. */
    runId: string | null;
    code: string;
    message: string;
    since: number;
    urgent: number;
    alerted: Generated<number>;
  };
  notices: { id: string; sync: string; channel: string; content: string; sentAt: number | null };
  queries: { runId: string; sync: string; chain: string; seq: number; detail: string };
  segments: {
    sync: string;
    chain: string;
    runId: string;
    firstRow: number;
    firstKey: string;
    lastKey: string;
    members: string;
  };
  memories: { space: string; kind: string; subject: string; expiresAt: number; entry: Uint8Array };
  concealments: { sync: string; field: string; rule: string };
  told: { sync: string; key: string };
  tracking: { id: string; runId: string; records: string; createdAt: number };
  budgets: { key: string; bookedUntil: number };
}
