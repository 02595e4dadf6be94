/** Whose state a record changes. One person may have a name of each kind, and nothing tells which belong together. */
export interface Subject {
  readonly kind: string;
  readonly name: string;
}

/** A digest of each value that the destination is known to hold, by a digest of its name. */
export interface Digests {
  get(slot: number): bigint | undefined;
}

/** What the destination bills by. */
export interface DataPoints {
  readonly sent: number;
  readonly saved: number;
}

export interface Difference extends DataPoints {
  /** What is left to send. `undefined` if the destination has it all. */
  readonly body: string | undefined;
  /** The digests after it has been accepted, `undefined` where the result cannot be known. Or it removes the subject. */
  readonly writes: ReadonlyMap<number, bigint | undefined> | 'removal';
}

/** A destination's side of `changesOnly`. Every sync that can change the state has one, whether or not it saves by it. */
export interface Comparer {
  /** Syncs of one space write to the same subjects. */
  readonly space: string;
  /** Whether this sync leaves out what has not changed. */
  readonly changesOnly: boolean;
  /** How long a digest is trusted at most. */
  readonly refreshAfter: number;
  /** `undefined` where the order key does not name one subject for good. */
  subjectOf(key: string): Subject | undefined;
  /** The kinds under which a removed subject may also be known. */
  otherKinds(kind: string): readonly string[];
  compare(body: string, known: Digests): Difference;
}
