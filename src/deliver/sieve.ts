import type { DataPoints } from '../changes/comparer.ts';
import type { Body } from '../prepare/bodies.ts';
import type { Pending } from './pending.ts';

export interface Sifted extends DataPoints {
  /** What is left to send, if anything is. */
  readonly body: Body | undefined;
}

/** Takes from records what the destination has already. */
export interface Sieve {
  /** Is given records only once those before them with their keys have settled. They may be sent when it resolves. */
  sift(records: readonly Pending[]): Promise<Sifted[]>;
  /** A request with these records may still land. */
  doubt(records: readonly Pending[]): void;
  settle(records: readonly Pending[], isAccepted: boolean): void;
  /** Stores what has settled. `isOver`: the rest will not be sent. */
  flush(isOver: boolean): Promise<void>;
}
