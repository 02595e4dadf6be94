import type { Dialect, Kysely, RawBuilder } from 'kysely';

/** All that differs between SQLite and PostgreSQL. */
export interface Engine {
  readonly dialect: Dialect;
  readonly isStored: boolean;
  /** The database's clock in epoch milliseconds, which all workers share. */
  readonly now: RawBuilder<number>;
  readonly bytesType: RawBuilder<unknown>;
  /** Ends a `create table` whose rows are only ever reached by their primary key. */
  readonly clustered: RawBuilder<unknown>;
  /** Rewrites the tables that hold rows, without what has been deleted from them. */
  scrub(db: Kysely<unknown>): Promise<void>;
  /** Makes ready for migrations, and keeps other processes from migrating until this transaction ends. */
  lockSchema(tx: Kysely<unknown>): Promise<void>;
}
