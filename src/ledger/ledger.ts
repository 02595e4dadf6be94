import { existsSync } from 'node:fs';
import { Kysely } from 'kysely';
import { causeOf, Fault, UsageError } from '../fault.ts';
import { BudgetStore } from './budgets.ts';
import { ConcealmentStore } from './concealments.ts';
import type { Engine } from './engine.ts';
import { LeaseStore } from './leases.ts';
import { isPostgresUrl } from './location.ts';
import { MemoryStore } from './memories.ts';
import { MessageStore } from './messages.ts';
import { migrate } from './migrations/index.ts';
import { CamelCaseResults } from './naming.ts';
import { NoticeStore } from './notices.ts';
import { QueryStore } from './queries.ts';
import { RangeStore } from './ranges.ts';
import { RejectStore } from './rejects.ts';
import { ReplayStore } from './replays.ts';
import { RunStore } from './runs.ts';
import type { Db } from './store.ts';
import { SyncStore } from './syncs.ts';
import type { Tables } from './tables.ts';
import { TrackingStore } from './tracking.ts';
import { VersionStore } from './versions.ts';
import { WaitStore } from './waits.ts';

export class Ledger {
  /** Made with the ledger, so that two ledgers can be told apart. */
  readonly id: string;
  /** False for the empty one that stands in for a missing file. */
  readonly isStored: boolean;
  readonly syncs: SyncStore;
  readonly runs: RunStore;
  readonly leases: LeaseStore;
  readonly versions: VersionStore;
  readonly ranges: RangeStore;
  readonly rejects: RejectStore;
  readonly replays: ReplayStore;
  readonly messages: MessageStore;
  readonly waits: WaitStore;
  readonly notices: NoticeStore;
  readonly tracking: TrackingStore;
  readonly queries: QueryStore;
  readonly memories: MemoryStore;
  readonly budgets: BudgetStore;
  readonly concealments: ConcealmentStore;
  readonly #db: Db;
  readonly #engine: Engine;

  constructor(id: string, db: Db, engine: Engine) {
    const { now } = engine;
    this.id = id;
    this.isStored = engine.isStored;
    this.#db = db;
    this.#engine = engine;
    this.syncs = new SyncStore(db, now);
    this.runs = new RunStore(db, now);
    this.leases = new LeaseStore(db, now);
    this.versions = new VersionStore(db, now);
    this.ranges = new RangeStore(db, now);
    this.rejects = new RejectStore(db, now);
    this.replays = new ReplayStore(db, now);
    this.messages = new MessageStore(db, now);
    this.waits = new WaitStore(db, now);
    this.notices = new NoticeStore(db, now);
    this.tracking = new TrackingStore(db, now);
    this.queries = new QueryStore(db, now);
    this.memories = new MemoryStore(db, now);
    this.concealments = new ConcealmentStore(db, now);
    this.budgets = new BudgetStore(db, now);
  }

  /** `work` must use only the ledger that it is given, and wait for nothing else: SQLite has one connection. */
  transaction<T>(work: (ledger: Ledger) => Promise<T>): Promise<T> {
    return this.#db.transaction().execute((tx) => work(new Ledger(this.id, tx, this.#engine)));
  }

  /** For changes to several of a sync's runs or messages: two of those could otherwise lock rows in opposite orders. */
  withSyncLocked<T>(sync: string, work: (ledger: Ledger) => Promise<T>): Promise<T> {
    return this.transaction(async (ledger) => {
      await ledger.syncs.lock(sync);
      return work(ledger);
    });
  }

  /** The same for changes to which runs it has, or to their progress. */
  changeHistory<T>(sync: string, work: (ledger: Ledger) => Promise<T>): Promise<T> {
    return this.transaction(async (ledger) => {
      await ledger.syncs.advance(sync);
      return work(ledger);
    });
  }

  /** Leaves no trace of erased rows in the database's files. Not inside a transaction. */
  scrub(): Promise<void> {
    return this.#engine.scrub(this.#db as Kysely<unknown>);
  }

  close(): Promise<void> {
    return this.#db.destroy();
  }
}

async function engineFor(location: string, create: boolean): Promise<Engine> {
  if (isPostgresUrl(location)) return (await import('./postgres.ts')).postgresEngine(location);
  const { IN_MEMORY, sqliteEngine } = await import('./sqlite.ts');
  return sqliteEngine(create || existsSync(location) ? location : IN_MEMORY);
}

export function ledgerFault(error: unknown): Fault {
  const cause = causeOf(error);
  return new Fault(
    'wait',
    'ledger_unavailable',
    `The ledger cannot be used (${cause}). Check its database or its disk.`,
  );
}

/** Opens a file or a PostgreSQL URL, and migrates it. Without `create`, a missing file reads as an empty ledger. */
export async function openLedger(location: string, { create }: { create: boolean }): Promise<Ledger> {
  const engine = await engineFor(location, create);
  const db = new Kysely<Tables>({ dialect: engine.dialect, plugins: [new CamelCaseResults()] });
  try {
    await migrate(db as Kysely<unknown>, engine);
    const { id } = await db.selectFrom('ledger').select('id').executeTakeFirstOrThrow();
    return new Ledger(id, db, engine);
  } catch (error) {
    await db.destroy();
    throw error instanceof UsageError ? error : ledgerFault(error);
  }
}
