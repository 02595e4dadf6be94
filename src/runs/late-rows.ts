import type { Sync } from '../config/sync.ts';
import { columnKey, textOf } from '../rows/value.ts';
import type { ResultRow } from '../sources/query-source.ts';

/** Says whose row it is. */
export type SubjectReader = (row: ResultRow) => string;

/** By all the columns of the key, or else by the first identifier that the row has. */
export function subjectReader({ fields, traits }: Sync, header: readonly string[]): SubjectReader {
  const names = header.map((column) => columnKey(fields.get(columnKey(column))?.as ?? column));
  const places = (traits.key ?? traits.identifiers ?? []).map((name) => names.indexOf(columnKey(name)));
  return ({ cells }: ResultRow): string => {
    const texts = places.map((place) => textOf(cells[place] ?? ''));
    return traits.key ? JSON.stringify(texts) : columnKey(texts.find(Boolean) ?? '');
  };
}

/** Rows that are sent after newer ones of the same subject. Those must follow again, or the old value would stay. */
export class LateRows {
  readonly #subjectOf: SubjectReader;
  readonly #earliest = new Map<string, bigint | null>();

  constructor(subjectOf: SubjectReader) {
    this.#subjectOf = subjectOf;
  }

  /** Rows must come in order of time. */
  add(row: ResultRow): void {
    const subject = this.#subjectOf(row);
    if (!this.#earliest.has(subject)) this.#earliest.set(subject, row.changedAt);
  }

  wouldUndo(row: ResultRow): boolean {
    if (this.#earliest.size === 0 || row.changedAt === null) return false;
    const earliest = this.#earliest.get(this.#subjectOf(row));
    return earliest === null || (earliest !== undefined && earliest < row.changedAt);
  }
}
