import { parse } from 'csv-parse/sync';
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

/** The cells of rows that have no flaw and are not blank, and that are best all of one width. */
export function cellsOf(text: string, frames: readonly Frame[], dialect: Dialect): (string | null)[][] {
  const records: (string | null)[][] = parse(frames.map((frame) => lineOf(text, frame)).join('\n'), {
    delimiter: dialect.delimiter,
    escape: dialect.escape === 'backslash' ? '\\' : '"',
    // Rows were joined above, whatever mix of line ends the file has.
    record_delimiter: '\n',
    // For `5" disk`. The rows that this option would alter have a flaw, and never get here.
    relax_quotes: true,
    // A row may leave out the empty cells of unnamed columns.
    relax_column_count: true,
  });
  if (records.length !== frames.length) throw new Error('csv-parse found other rows than were framed');
  records.forEach((cells, row) => {
    const odd = frames[row]?.odd;
    if (odd) for (const { kind, index } of odd) if (kind === 'null') cells[index] = null;
  });
  return records;
}
