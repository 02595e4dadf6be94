import {
  type BrokenRow,
  type Bytes,
  type Chunk,
  type Input,
  jsonOfRow,
  type Position,
  type ReadOptions,
  type Row,
  type Transcript,
} from '../../rows/input.ts';
import { checkHeader } from '../columns.ts';
import { CHUNK_SIZE } from '../limits.ts';
import { type Read, readerOf } from './assemble.ts';
import { Cursor, type RowNotes } from './cursor.ts';
import { corrupt, decoding } from './faults.ts';
import { planFetches } from './fetch-plan.ts';
import { type Footer, type RowGroup, readFooter } from './footer.ts';
import { type ColumnChunk, PageMemory, PageReader } from './page-reader.ts';
import { columnTypeOf, leavesOf, type SchemaNode } from './schema.ts';

function chunkIn(group: RowGroup, leaf: SchemaNode): ColumnChunk {
  const chunk = group.chunks[leaf.chunk];
  if (chunk === undefined || (leaf.repetition === 0 && chunk.entries !== group.rows)) throw corrupt('its footer');
  return chunk;
}

function transcriptOf(rows: readonly Row[], size: number): Transcript {
  return { size, rowAt: (number) => rows.find((row) => row.number === number) as Row, rawOf: jsonOfRow };
}

/** Puts the wanted columns together into rows, and collects them for the next chunk. */
class RowReader {
  readonly #notes: RowNotes;
  readonly #columns: readonly string[];
  readonly #cursors = new Map<SchemaNode, Cursor>();
  readonly #readers: readonly Read[];
  #rows: Row[] = [];
  #broken: BrokenRow[] = [];
  /** Of the rows collected. */
  size = 0;

  constructor(file: Bytes, fields: readonly SchemaNode[], groups: readonly RowGroup[], row: number) {
    this.#notes = { number: row, size: 0, problem: undefined };
    this.#columns = fields.map(({ column }) => column);
    const leaves = fields.flatMap(leavesOf);
    const memory = new PageMemory();
    const streams = planFetches(
      file,
      leaves.map((leaf) => groups.map((group) => chunkIn(group, leaf))),
    );
    for (const [index, leaf] of leaves.entries()) {
      const bytes = streams[index];
      if (bytes) this.#cursors.set(leaf, new Cursor(leaf, new PageReader(leaf, bytes, memory), this.#notes));
    }
    this.#readers = fields.map((field) => readerOf(field, (leaf) => this.#cursorOf(leaf)));
  }

  /** The number of the last row read. */
  get row(): number {
    return this.#notes.number;
  }

  get count(): number {
    return this.#rows.length + this.#broken.length;
  }

  async begin(group: RowGroup): Promise<void> {
    for (const [leaf, cursor] of this.#cursors) await cursor.begin(chunkIn(group, leaf), this.row - group.before);
  }

  /** Reads at least one row, and at most `limit`. */
  async read(limit: number): Promise<void> {
    const cursors = [...this.#cursors.values()];
    await Promise.all(cursors.filter(({ rowsReady }) => rowsReady === 0).map((cursor) => cursor.fill()));
    const count = cursors.reduce((least, { rowsReady }) => Math.min(least, rowsReady), limit);
    decoding('a page', () => {
      for (let done = 0; done < count && this.size < CHUNK_SIZE; done++) this.#readRow();
    });
  }

  takeChunk(total: number): Chunk {
    const row = Math.max(this.#rows.at(-1)?.number ?? 0, this.#broken.at(-1)?.number ?? 0);
    const chunk = {
      rows: this.#rows,
      broken: this.#broken,
      end: { row, token: '', share: row / total },
      transcript: transcriptOf(this.#rows, this.size),
    };
    this.#rows = [];
    this.#broken = [];
    this.size = 0;
    return chunk;
  }

  #readRow(): void {
    const notes = this.#notes;
    notes.size = 0;
    notes.problem = undefined;
    const row = { number: ++notes.number, columns: this.#columns, cells: this.#readers.map((read) => read()) };
    this.size += notes.size;
    if (notes.problem) this.#broken.push({ number: row.number, problem: notes.problem, raw: jsonOfRow(row) });
    else this.#rows.push(row);
  }

  #cursorOf(leaf: SchemaNode): Cursor {
    const cursor = this.#cursors.get(leaf);
    if (cursor === undefined) throw corrupt('its schema');
    return cursor;
  }
}

/** The row number is all that a position needs: the footer says which row group holds it. */
async function* chunksOf(file: Bytes, footer: Footer, from: Position, options: ReadOptions): AsyncGenerator<Chunk> {
  const fields = footer.fields.filter(({ column }) => options.wants(column));
  const groups = footer.groups.filter(({ before, rows }) => before + rows > from.row);
  const total = footer.groups.reduce((sum, { rows }) => sum + rows, 0);
  const reader = decoding('its schema', () => new RowReader(file, fields, groups, from.row));
  try {
    for (const group of groups) {
      await reader.begin(group);
      for (const end = group.before + group.rows; reader.row < end; ) {
        await reader.read(Math.min(end - reader.row, options.chunkRows - reader.count));
        if (reader.count === options.chunkRows || reader.size >= CHUNK_SIZE) yield reader.takeChunk(total);
      }
    }
  } catch (error) {
    if (reader.count > 0) yield reader.takeChunk(total);
    throw error;
  }
  if (reader.count > 0) yield reader.takeChunk(total);
}

export async function parquetInput(file: Bytes): Promise<Input> {
  const footer = await readFooter(file);
  const header = footer.fields.map(({ column }) => column);
  checkHeader(header);
  return {
    header,
    types: footer.fields.map(columnTypeOf),
    chunks: (from: Position, options: ReadOptions): AsyncIterable<Chunk> => chunksOf(file, footer, from, options),
  };
}
