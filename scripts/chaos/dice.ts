import { hash } from 'node:crypto';

/** Random numbers that follow from a seed. Each purpose has its own, so that one's timing does not shift another's. */
export class Dice {
  readonly #name: string;
  #rolls = 0;

  constructor(seed: number, purpose: string) {
    this.#name = `${seed}/${purpose}`;
  }

  /** From 0 up to 1. */
  roll(): number {
    return hash('sha1', `${this.#name}/${this.#rolls++}`, 'buffer').readUInt32BE() / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.roll() * limit);
  }

  shuffled<T>(items: readonly T[]): T[] {
    return items
      .map((item) => ({ item, place: this.roll() }))
      .sort((a, b) => a.place - b.place)
      .map(({ item }) => item);
  }
}
