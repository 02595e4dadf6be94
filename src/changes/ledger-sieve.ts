import { randomInt } from 'node:crypto';
import type { Pending } from '../deliver/pending.ts';
import type { Sieve, Sifted } from '../deliver/sieve.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { bodyOf, textOfBody } from '../prepare/bodies.ts';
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
    const bodies = records.map(textOfBody);
    const differences = await this.#transact((ledger) => this.#exchange(ledger, settled, bodies, subjects));
    return differences.map(({ body, writes, sent, saved }, index) => {
      const [record, subject] = [records[index] as Pending, subjects[index]];
      if (body === undefined) return { body, sent, saved };
      if (subject) this.#open.set(record.row, { subject, writes, outcome: 'refused' });
      return { body: body === bodies[index] ? record : bodyOf(body), sent, saved };
    });
  }

  async #exchange(
    ledger: Ledger,
    settled: readonly Write[],
    bodies: readonly string[],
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
    const differences = bodies.map((body, index) => {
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
