import type { ColumnType } from './column-type.ts';
import { type Chunk, type Input, jsonOfRow, type Position, type ReadOptions, type Row } from './input.ts';
import { type PackedRows, unpackRow } from './packed-rows.ts';

export interface Slice {
  /** Never empty. */
  readonly rows: PackedRows;
  readonly end: Position;
}

/** Rows that need no parsing, such as a query's result. */
export interface Table {
  readonly header: readonly string[];
  readonly types: readonly ColumnType[];
  /** Up to `count` rows, or `undefined` at the end. Its errors must reach the caller unchanged. */
  rowsAfter(position: Position, count: number): Promise<Slice | undefined>;
}

function chunkOf(columns: readonly string[], { rows: packed, end }: Slice): Chunk {
  const first = end.row - packed.count + 1;
  const rowAt = (number: number): Row => ({ number, columns, cells: unpackRow(packed, number - first) });
  const rows = Array.from({ length: packed.count }, (_, index) => rowAt(first + index));
  return { rows, broken: [], end, transcript: { size: packed.text.length, rowAt, rawOf: jsonOfRow } };
}

export function tableInput(table: Table): Input {
  const { header, types } = table;
  return {
    header,
    types,
    async *chunks(from: Position, { chunkRows }: ReadOptions): AsyncGenerator<Chunk> {
      for (
        let slice = await table.rowsAfter(from, chunkRows);
        slice;
        slice = await table.rowsAfter(slice.end, chunkRows)
      ) {
        yield chunkOf(header, slice);
      }
    },
  };
}
