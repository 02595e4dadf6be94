import { randomInt } from 'node:crypto';
import type { Sieve, Sifted } from '../deliver/sieve.ts';
import type { Pending } from '../deliver/tracker.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Comparer, Difference, Subject } from './comparer.ts';
import { Recollection } from './recollection.ts';

/** A record that has been let through. */
interface Write {
  readonly subject: Subject;
  readonly writes: Difference['writes'];
  outcome: 'accepted' | 'refused' | 'lingering';
}

/** Runs work in a transaction, maybe more than once. */
type Transact = <T>(work: (ledger: Ledger) => Promise<T>) => Promise<T>;

/** Compares records with what the ledger remembers, and keeps that true while they are sent. */
export class LedgerSieve implements Sieve {
  readonly #comparer: Comparer;
  readonly #transact: Transact;
  readonly #writer = randomInt(1, 2 ** 32);
  readonly #open = new Map<number, Write>();
  readonly #settled: Write[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  constructor(comparer: Comparer, transact: Transact) {
    this.#comparer = comparer;
    this.#transact = transact;
  }

  sift(records: readonly Pending[]): Promise<Sifted[]> {
    const sifted = this.#queue.then(() => this.#sift(records));
    this.#queue = sifted;
    return sifted;
  }

  doubt(records: readonly Pending[]): void {
    for (const { row } of records) {
      const write = this.#open.get(row);
      if (write) write.outcome = 'lingering';
    }
  }

  settle(records: readonly Pending[], isAccepted: boolean): void {
    for (const { row } of records) {
      const write = this.#open.get(row);
      if (!write) continue;
      if (isAccepted && write.outcome !== 'lingering') write.outcome = 'accepted';
      this.#open.delete(row);
      this.#settled.push(write);
    }
  }

  async flush(isOver: boolean): Promise<void> {
    if (isOver) {
      for (const write of this.#open.values()) this.#settled.push(write);
      this.#open.clear();
    }
    await this.sift([]);
  }

  async #sift(records: readonly Pending[]): Promise<Sifted[]> {
    const settled = this.#settled.splice(0);
    if (settled.length === 0 && records.length === 0) return [];
    const subjects = records.map(({ key }) => this.#comparer.subjectOf(key));
    const differences = await this.#transact((ledger) => this.#exchange(ledger, settled, records, subjects));
    differences.forEach(({ body, writes }, index) => {
      const subject = subjects[index];
      if (subject && body !== undefined)
        this.#open.set((records[index] as Pending).row, { subject, writes, outcome: 'refused' });
    });
    return differences;
  }

  async #exchange(
    ledger: Ledger,
    settled: readonly Write[],
    records: readonly Pending[],
    subjects: readonly (Subject | undefined)[],
  ): Promise<Difference[]> {
    const comparer = this.#comparer;
    await ledger.memories.lock(comparer.space);
    const memories = new Recollection(comparer);
    await memories.recall(ledger, [...settled.map(({ subject }) => subject), ...subjects]);
    const removedKinds = new Set<string>();
    for (const { subject, writes, outcome } of settled) {
      memories.change(subject).settle(this.#writer, writes, outcome, memories.now);
      if (writes === 'removal') removedKinds.add(subject.kind);
    }
    const differences = records.map(({ body }, index) => {
      const subject = subjects[index];
      const difference = memories.compare(subject, body);
      if (!subject || difference.body === undefined) return difference;
      memories.change(subject).claim(this.#writer, difference.writes, memories.now);
      if (difference.writes === 'removal') removedKinds.add(subject.kind);
      return difference;
    });
    await memories.store(ledger);
    for (const kind of removedKinds) await ledger.memories.clear(comparer.space, comparer.otherKinds(kind));
    return differences;
  }
}
