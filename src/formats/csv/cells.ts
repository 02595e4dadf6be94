import { Parser } from 'csv-parse';
import type { Dialect, Frame, OddCell } from './frame.ts';

const LF = 10;
const NO_CELLS: readonly OddCell[] = [];

function respell(text: string, cell: OddCell): string {
  if (cell.kind === 'padded') return text.slice(cell.from, cell.to);
  if (cell.kind === 'null') return '""';
  const value = text.slice(cell.start, cell.end).replace(/\\(.)/gs, '$1');
  return `"${value.replaceAll('"', '""')}"`;
}

/**
 * The rows as csv-parse reads them rightly, each ending in LF, in as few pieces as that allows.
 * Its own `trim` would also take the padding of unquoted cells, which is data.
 */
function piecesOf(text: string, frames: readonly Frame[]): string[] {
  const pieces: string[] = [];
  let at = frames[0]?.start ?? 0;
  frames.forEach(({ end, odd }, index) => {
    for (const cell of odd ?? NO_CELLS) {
      pieces.push(text.slice(at, cell.start), respell(text, cell));
      at = cell.end;
    }
    const next = frames[index + 1]?.start;
    if (next === end + 1 && text.charCodeAt(end) === LF) return;
    pieces.push(text.slice(at, end), '\n');
    at = next ?? end;
  });
  return pieces;
}

type Cells = (string | null)[];

/** What csv-parse's stream and its `sync` function both call. Given whole rows, it is a third faster than those. */
interface ParserCore {
  readonly options: { delimiter: readonly Buffer[]; escape: Buffer };
  readonly state: { escapeIsQuote: boolean };
  readonly info: { records: number };
  parse(input: Buffer, end: true, onRecord: (cells: Cells) => void, onClose: () => void): Error | undefined;
}

function newCore(): ParserCore {
  const parser = new Parser({
    // Rows are joined anew, whatever mix of line ends the file has.
    record_delimiter: '\n',
    // For `5" disk`. The rows that this option would alter have a flaw, and never get here.
    relax_quotes: true,
    // A row may leave out the empty cells of unnamed columns.
    relax_column_count: true,
  });
  return (parser as Parser & { api: ParserCore }).api;
}

// One for all files. Each parser brings its own functions, and once there are two, V8 runs them a fifth slower.
let core = newCore();

/** Splits and unescapes rows that have no flaw and are not blank. */
export class CellParser {
  readonly #options: ParserCore['options'];
  readonly #escapeIsQuote: boolean;
  #scratch = Buffer.alloc(0);

  constructor({ delimiter, escape: style }: Dialect) {
    this.#escapeIsQuote = style !== 'backslash';
    this.#options = { delimiter: [Buffer.from(delimiter)], escape: Buffer.from(this.#escapeIsQuote ? '"' : '\\') };
  }

  cellsOf(text: string, frames: readonly Frame[]): Cells[] {
    const records: Cells[] = [];
    const input = this.#bytesOf(piecesOf(text, frames));
    Object.assign(core.options, this.#options);
    core.state.escapeIsQuote = this.#escapeIsQuote;
    // It expects the first record's width, and builds an error for every other, even one that it then allows.
    core.info.records = 0;
    const error = core.parse(
      input,
      true,
      (cells) => records.push(cells),
      () => undefined,
    );
    if (error || records.length !== frames.length) {
      core = newCore();
      // Its own message would quote the row.
      throw new Error('csv-parse found other rows than were framed');
    }
    records.forEach((cells, row) => {
      const odd = frames[row]?.odd;
      if (odd) for (const { kind, index } of odd) if (kind === 'null') cells[index] = null;
    });
    return records;
  }

  /** Valid until the next call. New memory for each chunk would cost more than the copy. */
  #bytesOf(pieces: readonly string[]): Buffer {
    const most = pieces.reduce((sum, piece) => sum + 3 * piece.length, 0);
    if (most > this.#scratch.length) this.#scratch = Buffer.allocUnsafe(most);
    let length = 0;
    for (const piece of pieces) length += this.#scratch.write(piece, length);
    return this.#scratch.subarray(0, length);
  }
}
