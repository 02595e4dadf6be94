import type { Pending } from './pending.ts';
import type { Limits } from './writer.ts';

/** The records of one group that wait for nothing but a request. */
interface Ready {
  records: Pending[];
  taken: number;
  bytes: number;
}

/** Builds batches within a writer's limits, out of records whose turn has come. */
export class Batcher {
  readonly #limits: Limits;
  readonly #groups = new Map<string, Ready>();
  #readyRows = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get readyRows(): number {
    return this.#readyRows;
  }

  add(records: readonly Pending[]): void {
    for (const record of records) this.#makeReady(record);
  }

  /** A full batch, or else a short one that holds a row up to `flushThrough`. */
  take(flushThrough: number): Pending[] | undefined {
    const { batchRows, batchBytes } = this.#limits;
    for (const ready of this.#groups.values()) {
      const isFull = ready.records.length - ready.taken >= batchRows || ready.bytes >= batchBytes;
      if (isFull || (flushThrough > 0 && ready.records.slice(ready.taken).some(({ row }) => row <= flushThrough))) {
        return this.#fill(ready);
      }
    }
    return undefined;
  }

  #fill(ready: Ready): Pending[] {
    const { batchRows, batchBytes, repeatsKeys } = this.#limits;
    const batch: Pending[] = [];
    let bytes = 0;
    const fits = ({ size }: Pending): boolean =>
      batch.length === 0 || (batch.length < batchRows && bytes + size + 1 <= batchBytes);
    for (let head = ready.records[ready.taken]; head && fits(head); head = ready.records[++ready.taken]) {
      this.#readyRows -= 1;
      ready.bytes -= head.size + 1;
      let record: Pending | undefined = head;
      do {
        batch.push(record);
        bytes += record.size + 1;
        record = repeatsKeys ? record.follower : undefined;
      } while (record?.group === head.group && fits(record));
    }
    if (ready.taken * 2 >= ready.records.length) {
      ready.records = ready.records.slice(ready.taken);
      ready.taken = 0;
    }
    return batch;
  }

  #makeReady(record: Pending): void {
    let ready = this.#groups.get(record.group);
    if (!ready) {
      ready = { records: [], taken: 0, bytes: 0 };
      this.#groups.set(record.group, ready);
    }
    ready.records.push(record);
    ready.bytes += record.size + 1;
    this.#readyRows += 1;
  }
}
