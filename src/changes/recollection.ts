import { crc32 } from 'node:zlib';
import type { Ledger } from '../ledger/ledger.ts';
import type { Encoded } from '../prepare/encoder.ts';
import type { Comparer, Difference, Subject } from './comparer.ts';
import { Memory } from './memory.ts';

const NOTHING_KNOWN = new Map<number, bigint>();

/** The memories of some subjects, read at one moment. */
export class Recollection {
  readonly now = Date.now();
  readonly #comparer: Comparer;
  readonly #byKind = new Map<string, Map<string, Memory>>();
  readonly #changed = new Map<Memory, Subject>();

  constructor(comparer: Comparer) {
    this.#comparer = comparer;
  }

  /** Reads those that it does not have yet. */
  async recall(ledger: Ledger | undefined, subjects: readonly (Subject | undefined)[]): Promise<void> {
    const { space, refreshAfter } = this.#comparer;
    for (const [kind, ofKind] of Map.groupBy(
      subjects.filter((subject) => !!subject),
      ({ kind }) => kind,
    )) {
      const memories = this.#byKind.get(kind) ?? new Map<string, Memory>();
      this.#byKind.set(kind, memories);
      const names = ofKind.map(({ name }) => name).filter((name) => !memories.has(name));
      const stored = await ledger?.memories.get(space, kind, names);
      for (const name of names) {
        const memory = new Memory(this.now, stored?.get(name));
        // Spread over the second half of the time, so that one day's users are not all sent again on one day.
        memory.expire(this.now, refreshAfter * (1 - crc32(name) / 2 ** 33));
        memories.set(name, memory);
      }
    }
  }

  compare(subject: Subject | undefined, body: string): Difference {
    return this.#comparer.compare(body, subject ? this.#of(subject) : NOTHING_KNOWN);
  }

  /** Compares records that are not sent, and takes them for accepted where `isAllowed` says so. */
  async assume(
    ledger: Ledger | undefined,
    records: readonly Encoded[],
    isAllowed: (memory: Memory) => boolean,
  ): Promise<Difference[]> {
    const subjects = records.map(({ key }) => this.#comparer.subjectOf(key));
    await this.recall(ledger, subjects);
    return subjects.map((subject, index) => {
      const difference = this.compare(subject, (records[index] as Encoded).body);
      if (subject && isAllowed(this.#of(subject))) this.change(subject).assume(difference.writes);
      return difference;
    });
  }

  #of({ kind, name }: Subject): Memory {
    return this.#byKind.get(kind)?.get(name) as Memory;
  }

  /** A subject's memory, for a change that `store` is to keep. */
  change(subject: Subject): Memory {
    const memory = this.#of(subject);
    this.#changed.set(memory, subject);
    return memory;
  }

  async store(ledger: Ledger): Promise<void> {
    const { space, refreshAfter } = this.#comparer;
    const rows = [...this.#changed].map(([memory, { kind, name }]) => {
      return { space, kind, subject: name, expiresAt: memory.keepUntil(refreshAfter), entry: memory.encode() };
    });
    await ledger.memories.put(rows);
  }
}
