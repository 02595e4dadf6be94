import type { Problem } from '../../fault.ts';
import { textOf, type Value } from '../../rows/value.ts';
import { MAX_ROW_BYTES, rowTooLarge } from '../limits.ts';
import { corrupt, decoding } from './faults.ts';
import { entriesAt, type Page } from './page.ts';
import type { ColumnChunk, PageReader } from './page-reader.ts';
import type { SchemaNode } from './schema.ts';

/** What the cursors note about the row that is being put together. */
export interface RowNotes {
  number: number;
  size: number;
  problem: Problem | undefined;
}

const NO_PAGE: Page = {
  entries: 0,
  definitions: new Uint8Array(),
  repetitions: new Uint8Array(),
  nextValue: () => null,
};

/** Walks one leaf's entries. Pages are fetched between rows, so that a row is put together without waiting. */
export class Cursor {
  readonly #leaf: SchemaNode;
  readonly #reader: PageReader;
  readonly #notes: RowNotes;
  #page = NO_PAGE;
  #index = 0;
  #queue: Page[] = [];
  /** How many rows begin in the entries at hand. */
  #rowStarts = 0;

  constructor(leaf: SchemaNode, reader: PageReader, notes: RowNotes) {
    this.#leaf = leaf;
    this.#reader = reader;
    this.#notes = notes;
  }

  /** The rows that are wholly at hand. A list may go on in the next page. */
  get rowsReady(): number {
    const open = this.#leaf.repetition > 0 && this.#reader.entriesLeft > 0;
    return Math.max(0, this.#rowStarts - Number(open));
  }

  get definition(): number {
    return this.#page.definitions[this.#index] ?? 0;
  }

  /** 0 at the start of a row, and after the last entry. */
  get repetition(): number {
    return this.#page.repetitions[this.#index] ?? 0;
  }

  /** Moves to row `skip` of the chunk, counting from 0. */
  async begin(chunk: ColumnChunk, skip: number): Promise<void> {
    if (this.#page !== NO_PAGE) throw this.#corrupt();
    await this.#reader.begin(chunk);
    for (let left = skip; left > 0; ) {
      left -= await this.fill(left);
      decoding(this.#part, () => {
        for (; left > 0 && this.rowsReady > 0; left--) this.#skipRow();
      });
    }
  }

  /** Reads pages until a whole row is at hand. Returns how many of the `unwanted` rows it passed over on the way. */
  async fill(unwanted = 0): Promise<number> {
    let passed = 0;
    for (let entriesOfOneRow = 0; this.rowsReady === 0; ) {
      if (this.#reader.entriesLeft === 0) throw this.#corrupt();
      const page = await this.#reader.next(this.#leaf.repetition === 0 ? unwanted - passed : 0);
      if (typeof page === 'number') {
        passed += page;
        continue;
      }
      const rowStarts = entriesAt(page.repetitions, 0, page.entries);
      if (rowStarts === 0) entriesOfOneRow += page.entries;
      if (entriesOfOneRow > MAX_ROW_BYTES) throw rowTooLarge(this.#notes.number + 1);
      this.#rowStarts += rowStarts;
      if (this.#page === NO_PAGE) this.#page = page;
      else this.#queue.push(page);
    }
    return passed;
  }

  /** The current entry's value, or null; moves on to the next entry. */
  take(): Value {
    const page = this.#page;
    if (page === NO_PAGE) throw this.#corrupt();
    const value = this.definition === this.#leaf.definition ? page.nextValue() : null;
    if (this.repetition === 0) this.#rowStarts--;
    if (++this.#index === page.entries) {
      this.#page = this.#queue.shift() ?? NO_PAGE;
      this.#index = 0;
    }
    const notes = this.#notes;
    notes.size += textOf(value).length + 1;
    if (notes.size > MAX_ROW_BYTES) throw rowTooLarge(notes.number);
    if (value === undefined) notes.problem ??= this.#invalidValue();
    return value;
  }

  #skipRow(): void {
    this.#notes.size = 0;
    do this.take();
    while (this.repetition > 0);
  }

  get #part(): string {
    return `column ${JSON.stringify(this.#leaf.column)}`;
  }

  #corrupt(): Error {
    return corrupt(this.#part);
  }

  #invalidValue(): Problem {
    return {
      code: 'invalid_value',
      message: `The value in ${this.#part} is not UTF-8 text, or not the JSON that its type promises. Export binary data as hex or base64, or drop the column in \`fields\`.`,
    };
  }
}
