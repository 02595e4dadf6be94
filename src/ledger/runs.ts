import { type Selectable, sql } from 'kysely';
import { NO_PROGRESS, type Progress } from '../deliver/progress.ts';
import type { Problem } from '../fault.ts';
import type { FileVersion } from '../sources/source.ts';
import { fileKeyOf, inPieces, newId, Store } from './store.ts';
import type { Origin, RunStatus, Tables } from './tables.ts';

type RunRow = Selectable<Tables['runs']>;

export interface Run extends Omit<RunRow, 'progress' | 'error' | 'approved'> {
  readonly progress: Progress;
  /** Why it failed, is held or was superseded. */
  readonly error: Problem | null;
  readonly approved: boolean;
}

export type RunChanges = Partial<Omit<Run, 'id' | 'sync'>>;

export interface RunFilter {
  readonly statuses?: readonly RunStatus[];
  readonly ids?: readonly string[];
  readonly file?: string;
  readonly queuedSince?: number;
  /** Only the newest so many. */
  readonly limit?: number;
  /** With `limit`: after passing over the newest so many. */
  readonly skip?: number;
}

export const UNFINISHED: readonly RunStatus[] = ['queued', 'running'];

export function toRun(row: RunRow): Run {
  return {
    ...row,
    progress: JSON.parse(row.progress),
    error: JSON.parse(row.error ?? 'null'),
    approved: row.approved === 1,
  };
}

export function versionOf({ file, etag, modifiedAt }: Run): FileVersion {
  return { name: file, etag, modifiedAt };
}

export class RunStore extends Store {
  /** Returns the runs' ids, in the order of the files. */
  async queue(sync: string, origin: Origin, files: readonly (FileVersion & { size?: number })[]): Promise<string[]> {
    const shared = {
      sync,
      origin,
      status: 'queued' as const,
      progress: JSON.stringify(NO_PROGRESS),
      queuedAt: Date.now(),
    };
    const rows = files.map(({ name, etag, modifiedAt, size = null }) => {
      return { ...shared, id: newId(), file: name, fileKey: fileKeyOf(name), etag, modifiedAt, size };
    });
    for (const piece of inPieces(rows)) await this.db.insertInto('runs').values(piece).execute();
    return rows.map(({ id }) => id);
  }

  async get(id: string): Promise<Run | undefined> {
    const row = await this.db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirst();
    return row && toRun(row);
  }

  /** Oldest first. */
  async find(sync: string, { statuses, ids, file, queuedSince, limit, skip = 0 }: RunFilter = {}): Promise<Run[]> {
    let query = this.db.selectFrom('runs').selectAll().where('sync', '=', sync).orderBy('id', 'desc');
    if (statuses) query = query.where('status', 'in', statuses);
    if (ids) query = query.where('id', 'in', ids);
    if (file !== undefined) query = query.where('fileKey', '=', fileKeyOf(file));
    if (queuedSince !== undefined) query = query.where('queuedAt', '>=', queuedSince);
    if (limit !== undefined) query = query.limit(limit).offset(skip);
    return (await query.execute()).map(toRun).reverse();
  }

  /** For each of these files that has had a run, the latest time that a run has for it. */
  async latestTimes(sync: string, names: readonly string[]): Promise<Map<string, number>> {
    const times = new Map<string, number>();
    for (const keys of inPieces(names.map(fileKeyOf))) {
      const runs = this.db.selectFrom('runs').select(['file', 'modifiedAt']).where('sync', '=', sync);
      for (const { file, modifiedAt } of await runs.where('fileKey', 'in', keys).execute())
        times.set(file, Math.max(modifiedAt, times.get(file) ?? modifiedAt));
    }
    return times;
  }

  async countByStatus(sync: string, queuedSince?: number): Promise<Partial<Record<RunStatus, number>>> {
    const rows = await this.db
      .selectFrom('runs')
      .select(({ fn }) => ['status', fn.countAll<number>().as('count')])
      .where('sync', '=', sync)
      .$if(queuedSince !== undefined, (query) => query.where('queuedAt', '>=', queuedSince as number))
      .groupBy('status')
      .execute();
    return Object.fromEntries(rows.map(({ status, count }) => [status, count]));
  }

  /** When the oldest run that has not ended was queued. */
  async oldestOpen(sync: string): Promise<number | undefined> {
    const open = this.db
      .selectFrom('runs')
      .where('sync', '=', sync)
      .where('status', 'in', [...UNFINISHED, 'held']);
    return (await open.select('queuedAt').orderBy('queuedAt').limit(1).executeTakeFirst())?.queuedAt;
  }

  /** When the latest new file was found. Backfills and replays do not count. */
  async lastArrival(sync: string): Promise<number | undefined> {
    const arrivals = this.db.selectFrom('runs').where('sync', '=', sync).where('origin', 'in', ['event', 'listing']);
    return (await arrivals.select('queuedAt').orderBy('id', 'desc').limit(1).executeTakeFirst())?.queuedAt;
  }

  /** Whether a newer file has been sent, in whole or in part. Of files with one time, those after `run` are newer. */
  async startedAnyNewerThan(sync: string, modifiedAt: number, run?: string): Promise<boolean> {
    const newer = this.db
      .selectFrom('runs')
      .select('progress')
      .where('sync', '=', sync)
      .where('startedAt', 'is not', null)
      .where(sql<boolean>`(modified_at > ${modifiedAt} or (modified_at = ${modifiedAt} and id > ${run ?? null}))`);
    if (await newer.where('status', 'in', ['running', 'success', 'partial']).limit(1).executeTakeFirst()) return true;
    return (await newer.execute()).some(({ progress }) => (JSON.parse(progress) as Progress).delivered > 0);
  }

  /** Changes the run if it meets the conditions, and says whether it did. */
  async update(
    id: string,
    { progress, error, approved, ...plain }: RunChanges,
    only: { statuses?: readonly RunStatus[]; leaseOwner?: string } = {},
  ): Promise<boolean> {
    let query = this.db
      .updateTable('runs')
      .where('id', '=', id)
      .set({
        ...plain,
        progress: progress && JSON.stringify(progress),
        error: error && JSON.stringify({ code: error.code, message: error.message }),
        approved: approved === undefined ? undefined : Number(approved),
      });
    if (only.statuses) query = query.where('status', 'in', only.statuses);
    if (only.leaseOwner) query = query.where('leaseOwner', '=', only.leaseOwner);
    return (await query.executeTakeFirstOrThrow()).numUpdatedRows > 0;
  }

  /** Puts a run that has one of these statuses back in the queue. */
  requeue(id: string, statuses: readonly RunStatus[], changes: RunChanges = {}): Promise<boolean> {
    return this.update(id, { ...changes, status: 'queued', error: null, offeredAt: 0, finishedAt: null }, { statuses });
  }

  /** Held runs of files that have a new version go back in the queue, to find that they are superseded. */
  async releaseHeld(sync: string, files: readonly string[]): Promise<void> {
    const names = new Set(files);
    for (const run of await this.find(sync, { statuses: ['held'] })) {
      if (names.has(run.file)) await this.requeue(run.id, ['held']);
    }
  }

  async remove(id: string): Promise<void> {
    await this.db.deleteFrom('ranges').where('runId', '=', id).execute();
    await this.db.deleteFrom('runs').where('id', '=', id).execute();
  }
}
