import { isBad, type PlannedFile, serialsOf, userOf } from './workload.ts';

/** What the destination saw of one file. */
export interface FileCount {
  readonly good: number;
  readonly lost: number;
  /** Arrivals of rows that had to be rejected. */
  readonly unwanted: number;
  readonly repeats: number;
  /** The repeats that no withheld answer explains. */
  readonly crashRepeats: number;
  /** How often a worker may have lost its unsaved progress while the file was arriving. */
  readonly crashes: number;
  /** Rows that first arrived before an earlier row of their user. */
  readonly outOfOrder: number;
  /** Users whose last arrival was not their last row. */
  readonly wrongFinal: number;
}

/** A track object of the workload. */
export interface Sent {
  readonly serial?: number;
  readonly properties?: { readonly serial: number };
}

// What a killed worker had sent may be read a little later.
const CRASH_REACH_MS = 5000;

/** Counts at the Braze stand-in. It knows the workload, and nothing that Headgate says. */
export class Tally {
  /** Of distinct rows. */
  arrived = 0;
  #arrivals = 0;
  readonly #times: Uint16Array;
  readonly #unanswered: Uint16Array;
  /** The place of each row's first and last arrival among all arrivals. */
  readonly #first: Uint32Array;
  readonly #last: Uint32Array;
  readonly #firstAt: Float64Array;
  readonly #lastAt: Float64Array;
  readonly #crashes: number[] = [];

  constructor(rows: number) {
    [this.#times, this.#unanswered] = [new Uint16Array(rows), new Uint16Array(rows)];
    [this.#first, this.#last] = [new Uint32Array(rows), new Uint32Array(rows)];
    [this.#firstAt, this.#lastAt] = [new Float64Array(rows), new Float64Array(rows)];
  }

  noteArrival(object: Sent): void {
    const serial = serialOf(object);
    this.#last[serial] = ++this.#arrivals;
    this.#lastAt[serial] = Date.now();
    if (increment(this.#times, serial) > 1) return;
    this.arrived += 1;
    this.#first[serial] = this.#arrivals;
    this.#firstAt[serial] = Date.now();
  }

  /** The row was applied, and its sender was not told so. */
  noteUnanswered(object: Sent): void {
    increment(this.#unanswered, serialOf(object));
  }

  noteCrash(): void {
    this.#crashes.push(Date.now());
  }

  count(file: PlannedFile): FileCount {
    const at = (values: ArrayLike<number>, serial: number): number => values[serial] as number;
    const sum = (serials: number[], of: (serial: number) => number): number =>
      serials.reduce((total, serial) => total + of(serial), 0);
    const good = serialsOf(file).filter((serial) => !isBad(serial));
    const came = good.filter((serial) => at(this.#times, serial) > 0);
    const users = [...Map.groupBy(came, (serial) => userOf(file, serial)).values()];
    const from = came.reduce((least, serial) => Math.min(least, at(this.#firstAt, serial)), Number.POSITIVE_INFINITY);
    const until = came.reduce((most, serial) => Math.max(most, at(this.#lastAt, serial)), 0);
    const isOvertaken = (places: Uint32Array, earlier: number, later: number | undefined): boolean =>
      later !== undefined && at(places, earlier) > at(places, later);
    return {
      good: good.length,
      lost: good.length - came.length,
      unwanted: sum(serialsOf(file).filter(isBad), (serial) => at(this.#times, serial)),
      repeats: sum(came, (serial) => at(this.#times, serial) - 1),
      crashRepeats: sum(came, (serial) => Math.max(0, at(this.#times, serial) - 1 - at(this.#unanswered, serial))),
      crashes: this.#crashes.filter((time) => time > from - CRASH_REACH_MS && time < until).length,
      outOfOrder: users.flatMap((rows) => rows.filter((row, index) => isOvertaken(this.#first, row, rows[index + 1])))
        .length,
      wrongFinal: users.filter((rows) => rows.some((row) => isOvertaken(this.#last, row, rows.at(-1)))).length,
    };
  }
}

function serialOf({ serial, properties }: Sent): number {
  return (serial ?? properties?.serial) as number;
}

function increment(counts: Uint16Array, index: number): number {
  counts[index] = (counts[index] as number) + 1;
  return counts[index] as number;
}
