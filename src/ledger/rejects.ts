import { type SelectQueryBuilder, sql } from 'kysely';
import type { Reject } from '../prepare/prepared.ts';
import { holdsAny, inPieces, Store } from './store.ts';
import type { Tables } from './tables.ts';

export interface StoredReject extends Reject {
  readonly run: string;
  readonly file: string;
}

export interface RejectFilter {
  readonly run?: string;
  readonly code?: string;
}

export type RejectKey = Pick<StoredReject, 'run' | 'row'>;

type Detail = [message: string, raw: string, cells: string | null];

const ERASED = { detail: JSON.stringify(['', '', null] satisfies Detail), replayedIn: 'forgotten' };

const PAGE_ROWS = 500;
const PRUNE_ROWS = 5000;

/** Rejected rows. One that has been replayed is no longer open, and is not listed. */
export class RejectStore extends Store {
  async add(runId: string, rejects: readonly Reject[]): Promise<void> {
    const createdAt = Date.now();
    const rows = rejects.map(({ row, code, message, raw, cells }) => {
      return { runId, row, code, detail: JSON.stringify([message, raw, cells] satisfies Detail), createdAt };
    });
    await this.insertAll(rows, (piece) =>
      this.db
        .insertInto('rejects')
        .values(piece)
        .onConflict((conflict) => conflict.doNothing()),
    );
  }

  /** In order of run and row, a page at a time. With `clues`, only those that hold one of them. */
  async *list(
    sync: string,
    filter: RejectFilter & { withReplayed?: boolean } = {},
    clues?: readonly string[],
  ): AsyncGenerator<StoredReject> {
    for (const { id: run, file } of await this.#runsWithRejects(sync, filter.run)) {
      for (let after = 0, more = true; more; ) {
        const page = await (filter.withReplayed ? this.#all(run) : this.#open(run, filter.code))
          .$if(clues !== undefined, (query) => query.where(holdsAny('detail', clues ?? [])))
          .select(['row', 'code', 'detail'])
          .where('row', '>', after)
          .orderBy('row')
          .limit(PAGE_ROWS)
          .execute();
        for (const { row, code, detail } of page) {
          const [message, raw, cells] = JSON.parse(detail) as Detail;
          yield { run, file, row, code, message, raw, cells };
          after = row;
        }
        more = page.length === PAGE_ROWS;
      }
    }
  }

  async get({ run, row }: RejectKey): Promise<Reject | undefined> {
    const found = await this.#open(run).select(['code', 'detail']).where('row', '=', row).executeTakeFirst();
    if (!found) return undefined;
    const [message, raw, cells] = JSON.parse(found.detail) as Detail;
    return { row, code: found.code, message, raw, cells };
  }

  /** The most frequent first. */
  countByCode(run: string): Promise<{ code: string; count: number }[]> {
    return this.#open(run)
      .select(({ fn }) => ['code', fn.countAll<number>().as('count')])
      .groupBy('code')
      .orderBy('count', 'desc')
      .orderBy('code')
      .execute();
  }

  /** The same over a sync's runs, each with the latest run that has it. */
  countReasons(sync: string, run?: string): Promise<{ code: string; count: number; run: string }[]> {
    const runs = this.db.selectFrom('runs').select('id').where('sync', '=', sync);
    return this.db
      .selectFrom('rejects')
      .select(({ fn }) => ['code', fn.countAll<number>().as('count'), fn.max('runId').as('run')])
      .where('runId', 'in', run === undefined ? runs : runs.where('id', '=', run))
      .where('replayedIn', 'is', null)
      .groupBy('code')
      .orderBy('count', 'desc')
      .orderBy('code')
      .execute();
  }

  /** Each stays as an empty one that counts as replayed, so that `retry` neither sends its row nor fails for it. */
  async erase(keys: readonly RejectKey[]): Promise<void> {
    for (const { run, row } of keys)
      await this.db.updateTable('rejects').set(ERASED).where('runId', '=', run).where('row', '=', row).execute();
  }

  async countReplayed(run: string): Promise<number> {
    const { count } = await this.db
      .selectFrom('rejects')
      .select(({ fn }) => fn.count<number>('replayedIn').as('count'))
      .where('runId', '=', run)
      .executeTakeFirstOrThrow();
    return count;
  }

  /** Removes a run's open rejects, but for those with the `kept` codes, and returns their rows in order. */
  async withdraw(run: string, kept: readonly string[] = []): Promise<number[]> {
    const rows = await this.db
      .deleteFrom('rejects')
      .where('runId', '=', run)
      .where('replayedIn', 'is', null)
      .$if(kept.length > 0, (query) => query.where('code', 'not in', kept))
      .returning('row')
      .execute();
    return rows.map(({ row }) => row).sort((a, b) => a - b);
  }

  /** Returns how many of them were still open. */
  async markReplayed(keys: readonly RejectKey[], replayedIn: string): Promise<number> {
    let marked = 0;
    for (const [run, ofRun] of Map.groupBy(keys, (key) => key.run)) {
      for (const rows of inPieces(ofRun.map(({ row }) => row))) {
        const { numUpdatedRows } = await this.db
          .updateTable('rejects')
          .set({ replayedIn })
          .where('runId', '=', run)
          .where('row', 'in', rows)
          .where('replayedIn', 'is', null)
          .executeTakeFirstOrThrow();
        marked += Number(numUpdatedRows);
      }
    }
    return marked;
  }

  /**
   * Removes some of the rejects stored before this time, and says whether more may be left.
   * A failed run keeps its own, because they tell `retry` which rows to send.
   */
  async prune(before: number): Promise<boolean> {
    const old = this.db
      .selectFrom('rejects')
      .innerJoin('runs', 'runs.id', 'rejects.runId')
      .select(['runId', 'row'])
      .where('createdAt', '<', before)
      .where('status', 'in', ['success', 'partial', 'superseded', 'dismissed'])
      .limit(PRUNE_ROWS);
    const { numDeletedRows } = await this.db
      .deleteFrom('rejects')
      .where(sql<boolean>`(run_id, "row") in ${old}`)
      .executeTakeFirstOrThrow();
    return numDeletedRows > 0;
  }

  #all(run: string): SelectQueryBuilder<Tables, 'rejects', object> {
    return this.db.selectFrom('rejects').where('runId', '=', run);
  }

  #open(run: string, code?: string): SelectQueryBuilder<Tables, 'rejects', object> {
    const open = this.#all(run).where('replayedIn', 'is', null);
    return code === undefined ? open : open.where('code', '=', code);
  }

  #runsWithRejects(sync: string, run: string | undefined): Promise<{ id: string; file: string }[]> {
    const runs = this.db
      .selectFrom('runs')
      .select(['id', 'file'])
      .where('sync', '=', sync)
      .where(({ exists, selectFrom }) => exists(selectFrom('rejects').select('row').whereRef('runId', '=', 'runs.id')))
      .orderBy('id');
    return (run === undefined ? runs : runs.where('id', '=', run)).execute();
  }
}
