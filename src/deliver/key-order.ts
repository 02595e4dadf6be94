import type { Pending } from './tracker.ts';

/** Holds each record back until the one before it with its key has settled. */
export class KeyOrder {
  readonly #lastOfKey = new Map<string, Pending>();

  /** Returns those that wait for nothing. */
  add(records: readonly Pending[]): Pending[] {
    return records.filter((record) => {
      if (record.key === '') return true;
      const last = this.#lastOfKey.get(record.key);
      this.#lastOfKey.set(record.key, record);
      if (last) last.follower = record;
      return !last;
    });
  }

  /** Returns those that waited for these settled ones, and were not among them. */
  release(settled: readonly Pending[]): Pending[] {
    const freed: Pending[] = [];
    settled.forEach(({ key, follower }, index) => {
      if (!follower) this.#lastOfKey.delete(key);
      else if (follower !== settled[index + 1]) freed.push(follower);
    });
    return freed;
  }
}
