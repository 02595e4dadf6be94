import { sql } from 'kysely';
import type { RowSet } from '../deliver/row-set.ts';
import type { QueryResult, TimeRange } from '../sources/query-source.ts';
import { Store } from './store.ts';
import type { RunStatus } from './tables.ts';

/** The chain of a sync's own runs. A backfill has one of its own. */
export const REGULAR = 'regular';

const SEGMENTS_PER_PAGE = 50;

export interface Query {
  readonly runId: string;
  /** Runs of one chain skip each other's rows. */
  readonly chain: string;
  readonly range: TimeRange;
  readonly result?: QueryResult;
  /** The run's rows that no later run needs to send. */
  readonly done?: RowSet;
  /** Set once the run has loaded: where the next one starts. */
  readonly nextFrom?: string;
  /** Set once a run has loaded a table with no change time: a digest of its rejects. */
  readonly rejected?: string;
}

/** Which rows some consecutive row numbers of a run stand for. Keys are text that sorts as the rows do. */
export interface Segment {
  readonly runId: string;
  /** Negative for rows that the run skipped, which have no numbers. */
  readonly firstRow: number;
  readonly firstKey: string;
  readonly lastKey: string;
  readonly members: readonly string[];
}

/** The query of each run, and the rows that runs have read. The latest query is the sync's watermark. */
export class QueryStore extends Store {
  async put(sync: string, query: Query): Promise<void> {
    const detail = JSON.stringify(query);
    await this.db
      .insertInto('queries')
      .values({
        sync,
        runId: query.runId,
        chain: query.chain,
        detail,
        seq: sql`(select coalesce(max(seq), 0) + 1 from queries where sync = ${sync})`,
      })
      .onConflict((conflict) => conflict.column('runId').doUpdateSet({ detail }))
      .execute();
  }

  async get(runId: string): Promise<Query> {
    const { detail } = await this.db
      .selectFrom('queries')
      .select('detail')
      .where('runId', '=', runId)
      .executeTakeFirstOrThrow();
    return JSON.parse(detail);
  }

  /** The first of the sync's own. */
  async first(sync: string): Promise<Query | undefined> {
    const own = this.db.selectFrom('queries').select('detail').where('sync', '=', sync).where('chain', '=', REGULAR);
    const row = await own.orderBy('seq').limit(1).executeTakeFirst();
    return row && JSON.parse(row.detail);
  }

  /** The newest first: the chain's, or with no chain those of every backfill. */
  async latest(sync: string, chain: string | undefined, limit: number): Promise<(Query & { status: RunStatus })[]> {
    const rows = await this.db
      .selectFrom('queries')
      .innerJoin('runs', 'runs.id', 'queries.runId')
      .select(['detail', 'status'])
      .where('queries.sync', '=', sync)
      .where('chain', chain === undefined ? '!=' : '=', chain ?? REGULAR)
      .orderBy('seq', 'desc')
      .limit(limit)
      .execute();
    return rows.map(({ detail, status }) => ({ ...JSON.parse(detail), status }));
  }

  /** A run may read its rows twice, in slices of different sizes, so the longer segment stays. */
  async addSegment(sync: string, chain: string, { members, ...segment }: Segment): Promise<void> {
    const row = { ...segment, sync, chain, members: members.join() };
    await this.db
      .insertInto('segments')
      .values(row)
      .onConflict((conflict) =>
        conflict
          .columns(['runId', 'firstRow'])
          .doUpdateSet(row)
          .where(sql`length(segments.members)`, '<', row.members.length),
      )
      .execute();
  }

  /** The segments of the chain's other runs that may hold rows between two keys. */
  async *segmentsBetween(
    sync: string,
    { chain, runId }: Query,
    firstKey: string,
    lastKey: string,
  ): AsyncGenerator<Segment> {
    const overlapping = this.db
      .selectFrom('segments')
      .select(['runId', 'firstRow', 'firstKey', 'lastKey', 'members'])
      .where('sync', '=', sync)
      .where('chain', '=', chain)
      .where('lastKey', '>=', firstKey)
      .where('firstKey', '<=', lastKey)
      .where('runId', '!=', runId)
      .orderBy('lastKey')
      .orderBy('firstKey')
      .orderBy('runId')
      .orderBy('firstRow')
      .limit(SEGMENTS_PER_PAGE);
    for (let offset = 0; ; offset += SEGMENTS_PER_PAGE) {
      const rows = await overlapping.offset(offset).execute();
      for (const row of rows) yield { ...row, members: row.members.split(',') };
      if (rows.length < SEGMENTS_PER_PAGE) return;
    }
  }

  async removeSegmentsOfOthers(sync: string, { chain, runId }: Query): Promise<void> {
    await this.db
      .deleteFrom('segments')
      .where('sync', '=', sync)
      .where('chain', '=', chain)
      .where('runId', '!=', runId)
      .execute();
  }

  /** Removes the chain's segments: all, or those that lie wholly between two keys. */
  async removeSegments(sync: string, chain: string, between?: { from: string; before: string }): Promise<void> {
    const all = this.db.deleteFrom('segments').where('sync', '=', sync).where('chain', '=', chain);
    await (between ? all.where('firstKey', '>=', between.from).where('lastKey', '<', between.before) : all).execute();
  }
}
