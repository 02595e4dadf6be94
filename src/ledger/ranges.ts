import { inPieces, Store } from './store.ts';

export interface RangeDigest {
  readonly start: number;
  readonly length: number;
  readonly digest: string;
}

/** Digests of the bytes that each run has read, which tell a metadata edit from an overwrite. */
export class RangeStore extends Store {
  async add(runId: string, ranges: readonly RangeDigest[]): Promise<void> {
    for (const piece of inPieces(ranges)) {
      await this.db
        .insertInto('ranges')
        .values(piece.map((range) => ({ ...range, runId })))
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  of(runId: string): Promise<RangeDigest[]> {
    return this.db
      .selectFrom('ranges')
      .select(['start', 'length', 'digest'])
      .where('runId', '=', runId)
      .orderBy('start')
      .execute();
  }
}
