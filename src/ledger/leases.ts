import { sql } from 'kysely';
import { type Run, toRun, UNFINISHED } from './runs.ts';
import { Store } from './store.ts';
import type { RunStatus } from './tables.ts';

/** What deciding which run starts next needs to know of one. */
export interface Contender {
  readonly id: string;
  readonly file: string;
  readonly status: RunStatus;
  readonly modifiedAt: number;
  /** An attempt has its lease, or a workflow was asked to start one a moment ago, or stands by for it. */
  readonly busy: boolean;
}

// If a run has no attempt this long after it was offered, the offer or its workflow is taken to be lost.
const OFFER_MS = 30_000;

/** Who may work on which run. All times here are by the database's clock. */
export class LeaseStore extends Store {
  /** Every run that has been started or is held, and the oldest `queued` others; oldest file first. */
  async contenders(sync: string, queued: number): Promise<Contender[]> {
    const busy = sql<number>`case when lease_until > ${this.now} or offered_at > ${this.now} - ${OFFER_MS} then 1 else 0 end`;
    const runs = this.db
      .selectFrom('runs')
      .select(['id', 'file', 'status', 'modifiedAt', busy.as('busy')])
      .where('sync', '=', sync);
    const oldest = runs.where('status', '=', 'queued').orderBy('modifiedAt').orderBy('id').limit(queued);
    // Until its last requests are answered, they could still overtake the next file's.
    const ebbing = runs.where('status', '=', 'dismissed').where('leaseUntil', '>', this.now);
    const rows = await runs
      .where('status', 'in', ['running', 'held'])
      .unionAll(ebbing)
      .unionAll(this.db.selectFrom(oldest.as('oldest')).selectAll())
      .orderBy('modifiedAt')
      .orderBy('id')
      .execute();
    return rows.map((row) => ({
      ...row,
      status: row.status === 'dismissed' ? 'running' : row.status,
      busy: row.busy === 1,
    }));
  }

  async offer(ids: readonly string[]): Promise<void> {
    await this.db
      .updateTable('runs')
      .set({ status: 'running', offeredAt: this.now })
      .where('id', 'in', ids)
      .where('status', 'in', UNFINISHED)
      .execute();
  }

  /** Notes that queued runs have workflows that wait for their turn. It must be repeated while they do. */
  async standBy(ids: readonly string[]): Promise<void> {
    await this.db
      .updateTable('runs')
      .set({ offeredAt: this.now })
      .where('id', 'in', ids)
      .where('status', '=', 'queued')
      .execute();
  }

  /** For offers whose answer may never have reached the workflow. */
  async withdrawOffers(sync: string): Promise<void> {
    await this.db
      .updateTable('runs')
      .set({ offeredAt: 0 })
      .where('sync', '=', sync)
      .where('status', '=', 'running')
      .execute();
  }

  /** `undefined` if the run is not running, or another attempt's lease has not run out. */
  async acquire(id: string, owner: string, ms: number): Promise<Run | undefined> {
    const row = await this.db
      .updateTable('runs')
      .set({
        leaseOwner: owner,
        leaseUntil: sql`${this.now} + ${ms}`,
        startedAt: sql`coalesce(started_at, ${this.now})`,
      })
      .where('id', '=', id)
      .where('status', '=', 'running')
      .where((where) => where.or([where('leaseUntil', '<=', this.now), where('leaseOwner', '=', owner)]))
      .returningAll()
      .executeTakeFirst();
    return row && toRun(row);
  }

  /** The run's status, or `undefined` if another attempt has taken it. Inside a transaction it also locks the run. */
  async renew(id: string, owner: string, ms: number): Promise<RunStatus | undefined> {
    const row = await this.db
      .updateTable('runs')
      .set({ leaseUntil: sql`${this.now} + ${ms}` })
      .where('id', '=', id)
      .where('leaseOwner', '=', owner)
      .returning('status')
      .executeTakeFirst();
    return row?.status;
  }

  async countLive(sync: string): Promise<number> {
    const { count } = await this.db
      .selectFrom('runs')
      .select(({ fn }) => fn.countAll<number>().as('count'))
      .where('sync', '=', sync)
      .where('status', 'in', ['running', 'dismissed'])
      .where('leaseUntil', '>', this.now)
      .executeTakeFirstOrThrow();
    return count;
  }
}
