import type { Pending } from './pending.ts';

const BUCKETS = 2 ** 14;

/** Holds each record back until the one before it with its key has settled. */
export class KeyOrder {
  /** The last record of each key. A Map would be rebuilt all the time, and its old tables keep settled records alive. */
  readonly #buckets = new Array<Pending | undefined>(BUCKETS);

  /** Returns those that wait for nothing. */
  add(records: readonly Pending[]): Pending[] {
    return records.filter((record) => {
      if (record.keyHash === undefined) return true;
      const last = this.#remove(record.keyHash);
      const bucket = record.keyHash & (BUCKETS - 1);
      record.neighbour = this.#buckets[bucket];
      this.#buckets[bucket] = record;
      if (last) last.follower = record;
      return !last;
    });
  }

  /** Returns those that waited for these settled ones, and were not among them. */
  release(settled: readonly Pending[]): Pending[] {
    const freed: Pending[] = [];
    settled.forEach(({ keyHash, follower }, index) => {
      if (!follower && keyHash !== undefined) this.#remove(keyHash);
      else if (follower && follower !== settled[index + 1]) freed.push(follower);
    });
    return freed;
  }

  #remove(keyHash: number): Pending | undefined {
    const bucket = keyHash & (BUCKETS - 1);
    let before: Pending | undefined;
    let record = this.#buckets[bucket];
    for (; record && record.keyHash !== keyHash; record = record.neighbour) before = record;
    if (!record) return undefined;
    if (before) before.neighbour = record.neighbour;
    else this.#buckets[bucket] = record.neighbour;
    record.neighbour = undefined;
    return record;
  }
}
