import { hash, randomBytes } from 'node:crypto';
import { type Compilable, type CompiledQuery, type Kysely, type RawBuilder, sql } from 'kysely';
import type { Tables } from './tables.ts';

export type Db = Kysely<Tables>;

export abstract class Store {
  protected readonly db: Db;
  /** The database's clock. */
  protected readonly now: RawBuilder<number>;

  constructor(db: Db, now: RawBuilder<number>) {
    this.db = db;
    this.now = now;
  }

  /** Builds the statement once for pieces of one length. The rows must be alike in their keys, and its only parameters. */
  protected async insertAll<Row extends object>(
    rows: readonly Row[],
    build: (piece: Row[]) => Compilable,
  ): Promise<void> {
    let statement: CompiledQuery | undefined;
    for (const piece of inPieces(rows)) {
      const parameters: unknown[] = [];
      for (const row of piece) for (const key in row) parameters.push(row[key]);
      if (statement?.parameters.length !== parameters.length) statement = build(piece).compile();
      await this.db.executeQuery({ ...statement, parameters });
    }
  }
}

const ROWS_PER_STATEMENT = 500;

/** Cuts a list into pieces that stay under both databases' limits on bound values. */
export function* inPieces<T>(items: readonly T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += ROWS_PER_STATEMENT) {
    yield items.slice(start, start + ROWS_PER_STATEMENT);
  }
}

/** Whether the column holds any of these letters and digits, in any case. */
export function holdsAny(column: string, clues: readonly string[]): RawBuilder<boolean> {
  const tests = clues.map((clue) => sql`lower(${sql.ref(column)}) like ${`%${clue.toLowerCase()}%`}`);
  return sql<boolean>`(${sql.join(tests, sql` or `)})`;
}

export function fileKeyOf(name: string): string {
  return hash('sha256', name, 'base64url').slice(0, 22);
}

let lastTick = 0;

/** Short enough to type. Ids sort by when they were made, in any collation. */
export function newId(): string {
  lastTick = Math.max(lastTick + 1, Date.now() * 36);
  return lastTick.toString(36).padStart(10, '0') + randomBytes(3).toString('hex');
}
