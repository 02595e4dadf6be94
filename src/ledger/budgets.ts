import { type RawBuilder, sql } from 'kysely';
import type { Schedule } from '../deliver/pacer.ts';
import { Store } from './store.ts';

// A booking may start this far back, so that the time spent making it is not lost to the budget.
const SLACK_MS = 25;

export class BudgetStore extends Store implements Schedule {
  async book(key: string, spanMs: number): Promise<number> {
    return (await this.#extend(key, sql`${this.now} - ${SLACK_MS}`, spanMs)) - spanMs;
  }

  async block(key: string, ms: number): Promise<void> {
    await this.#extend(key, sql`${this.now} + ${Math.ceil(ms)}`, 0);
  }

  /** Returns how long from now the budget is booked. */
  async #extend(key: string, earliest: RawBuilder<number>, spanMs: number): Promise<number> {
    const start = sql`case when budgets.booked_until > ${earliest} then budgets.booked_until else ${earliest} end`;
    const { remaining } = await this.db
      .insertInto('budgets')
      .values({ key, bookedUntil: sql`${earliest} + ${spanMs}` })
      .onConflict((conflict) => conflict.column('key').doUpdateSet({ bookedUntil: sql`${start} + ${spanMs}` }))
      .returning(sql<number>`booked_until - ${this.now}`.as('remaining'))
      .executeTakeFirstOrThrow();
    return remaining;
  }
}
