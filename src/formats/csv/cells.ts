import { Parser } from 'csv-parse';
import type { Dialect, Frame, OddCell } from './frame.ts';

function respell(text: string, cell: OddCell): string {
  if (cell.kind === 'padded') return text.slice(cell.from, cell.to);
  if (cell.kind === 'null') return '""';
  const value = text.slice(cell.start, cell.end).replace(/\\(.)/gs, '$1');
  return `"${value.replaceAll('"', '""')}"`;
}

/** The row as csv-parse reads it rightly. Its own `trim` would also take the padding of unquoted cells, which is data. */
function lineOf(text: string, { start, end, odd }: Frame): string {
  let line = '';
  let at = start;
  if (odd) {
    for (const cell of odd) {
      line += text.slice(at, cell.start) + respell(text, cell);
      at = cell.end;
    }
  }
  return line + text.slice(at, end);
}

type Cells = (string | null)[];

/**
 * What csv-parse's stream and its `sync` function both call. Kept for a whole file and given whole rows, it reads
 * 315,000 rows a second where those two read 235,000 and 250,000.
 */
interface Engine {
  parse(input: Buffer, end: true, onRecord: (cells: Cells) => void, onClose: () => void): Error | undefined;
}

/** Splits and unescapes rows that have no flaw and are not blank. */
export class CellParser {
  readonly #engine: Engine;

  constructor({ delimiter, escape: style }: Dialect) {
    const parser = new Parser({
      delimiter,
      escape: style === 'backslash' ? '\\' : '"',
      // Rows are joined anew, whatever mix of line ends the file has.
      record_delimiter: '\n',
      // For `5" disk`. The rows that this option would alter have a flaw, and never get here.
      relax_quotes: true,
      // A row may leave out the empty cells of unnamed columns.
      relax_column_count: true,
    });
    this.#engine = (parser as Parser & { api: Engine }).api;
  }

  cellsOf(text: string, frames: readonly Frame[]): Cells[] {
    const records: Cells[] = [];
    const input = Buffer.from([...frames.map((frame) => lineOf(text, frame)), ''].join('\n'));
    const error = this.#engine.parse(
      input,
      true,
      (cells) => records.push(cells),
      () => undefined,
    );
    // Its own message would quote the row.
    if (error || records.length !== frames.length) throw new Error('csv-parse found other rows than were framed');
    records.forEach((cells, row) => {
      const odd = frames[row]?.odd;
      if (odd) for (const { kind, index } of odd) if (kind === 'null') cells[index] = null;
    });
    return records;
  }
}
