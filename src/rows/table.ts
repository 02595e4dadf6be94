import type { ColumnType } from './column-type.ts';
import { type Chunk, type Input, type Position, type ReadOptions, transcriptOf } from './input.ts';
import type { Value } from './value.ts';

export interface Slice {
  /** Never empty. */
  readonly rows: readonly (readonly Value[])[];
  readonly end: Position;
}

/** Rows that need no parsing, such as a query's result. */
export interface Table {
  readonly header: readonly string[];
  readonly types: readonly ColumnType[];
  /** Up to `count` rows, or `undefined` at the end. Its errors must reach the caller unchanged. */
  rowsAfter(position: Position, count: number): Promise<Slice | undefined>;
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
        const first = slice.end.row - slice.rows.length + 1;
        const rows = slice.rows.map((cells, index) => ({ number: first + index, columns: header, cells }));
        yield { rows, broken: [], end: slice.end, transcript: transcriptOf(rows) };
      }
    },
  };
}
