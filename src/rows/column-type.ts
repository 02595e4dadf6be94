/** `timestamp` is a time on a wall clock; `instant` has a zone. */
export type ColumnType =
  'text' | 'boolean' | 'integer' | 'decimal' | 'float' | 'date' | 'time' | 'timestamp' | 'instant' | 'uuid' | 'json';

/** A column as it is after `fields`. */
export interface SurveyedColumn {
  readonly name: string;
  /** `integer` fits in 64 bits. */
  readonly type: ColumnType;
  readonly masked: boolean;
  /** Some of its first times have digits below a microsecond. */
  readonly hasNanos: boolean;
}

export interface Survey {
  readonly columns: readonly SurveyedColumn[];
  /** As in CSV, every cell is text, so an empty one is the only way to say null. */
  readonly isAllText: boolean;
  /** The input has no rows, and does not declare its types, so it says nothing of them. */
  readonly isBlank: boolean;
}

/** Looks at inputs for a destination that shapes itself after them. Each call may read a file. */
export interface Surveyor {
  /** Every column of the input at hand. */
  input(): Promise<Survey>;
  /** Those of the sync's `referenceFile`, if it has one. */
  reference(): Promise<Survey | undefined>;
}
