import type { Comparer } from '../changes/comparer.ts';
import { Recollection } from '../changes/recollection.ts';
import type { Sync } from '../config/sync.ts';
import { DESTINATIONS } from '../destinations/connectors.ts';
import { messageOf } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Encoded } from '../prepare/encoder.ts';
import type { Session } from './session.ts';

// Bounds the memory. A user whose rows lie further apart is compared with the ledger each time.
const MOST_ROWS_KEPT = 100_000;

/** Compares records as a run would, takes each for accepted, and stores nothing. */
export class Rehearsal {
  readonly dataPoints = { sent: 0, saved: 0 };
  readonly #comparer: Comparer;
  readonly #ledger: Ledger | undefined;
  #memories: Recollection;
  #rowsKept = 0;

  constructor(comparer: Comparer, ledger: Ledger | undefined) {
    this.#comparer = comparer;
    this.#ledger = ledger;
    this.#memories = new Recollection(comparer);
  }

  /** What is left to send of each record. */
  async sift(records: readonly Encoded[]): Promise<(string | undefined)[]> {
    this.#rowsKept += records.length;
    if (this.#rowsKept > MOST_ROWS_KEPT) [this.#memories, this.#rowsKept] = [new Recollection(this.#comparer), 0];
    return (await this.#memories.assume(this.#ledger, records, () => true)).map(({ body, sent, saved }) => {
      this.dataPoints.sent += sent;
      this.dataPoints.saved += saved;
      return body;
    });
  }
}

/** A local file needs no service or secret, so a ledger that cannot be asked is only a note. */
export async function rehearse(
  session: Session,
  sync: Sync,
  onNote?: (note: string) => void,
): Promise<Rehearsal | undefined> {
  const { destination, target, traits } = sync;
  const { comparer: comparerOf } = DESTINATIONS[destination.type];
  try {
    const comparer = traits.changesOnly && (await comparerOf?.(destination.connection(), target));
    if (comparer) return new Rehearsal(comparer, await session.ledger());
  } catch (error) {
    onNote?.(`What earlier runs sent is left out, so a real run may send less: ${messageOf(error)}`);
  }
  const comparer = await comparerOf?.(undefined, target);
  return comparer && new Rehearsal(comparer, undefined);
}
