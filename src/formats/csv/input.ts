import type { Fault, Problem } from '../../fault.ts';
import type { Chunk, Input, Position, ReadOptions, Row } from '../../rows/input.ts';
import { checkHeader } from '../columns.ts';
import { refusal, rowTooLarge } from '../limits.ts';
import { type Span, type Splitter, textChunks } from '../text/chunks.ts';
import type { FileText } from '../text/file-text.ts';
import { CellParser } from './cells.ts';
import { type Frame, Framer } from './frame.ts';
import type { Layout } from './layout.ts';

interface CsvSpan extends Span {
  readonly frame: Frame;
}

const ESCAPE_HELP = 'If the file escapes with backslashes, set `csv.escape`.';

const FLAWS: Record<'quote' | 'escape', Problem> = {
  quote: {
    code: 'stray_quote',
    message: `Text follows the closing quote of a cell. Write a quote inside a quoted cell as two quotes. ${ESCAPE_HELP}`,
  },
  escape: {
    code: 'invalid_escape',
    message: 'A backslash escapes nothing. Write it twice, or set `csv.escape: double-quote` if backslashes are data.',
  },
};

const UNNAMED_CELL: Problem = {
  code: 'unnamed_cell',
  message: 'The row has a value in a column that the header leaves unnamed. Name the column, or remove the value.',
};

const REPEATED_HEADER: Problem = {
  code: 'repeated_header',
  message: 'The row repeats the header, as happens when files are joined. Remove it.',
};

function unclosedQuote(row: number): Fault {
  return refusal({
    code: 'unclosed_quote',
    message: `A quote opens in row ${row} and does not close at the end of a cell within the row limit of 16 MB, so the rows from there on cannot be told apart. Close or remove it. ${ESCAPE_HELP}`,
  });
}

class CsvSplitter implements Splitter<CsvSpan> {
  at = 0;
  readonly state = '';
  readonly #layout: Layout;
  readonly #columns: readonly string[];
  readonly #framer: Framer;
  readonly #parser: CellParser;

  constructor(layout: Layout, columns: readonly string[]) {
    this.#layout = layout;
    this.#columns = columns;
    this.#framer = new Framer(layout.dialect);
    this.#parser = new CellParser(layout.dialect);
  }

  next(text: string, last: boolean, number: number): CsvSpan | Fault | undefined {
    for (;;) {
      const frame = this.#framer.frame(text, this.at, last);
      if (frame === undefined) return undefined;
      if (frame.flaw === 'unclosed') return unclosedQuote(number);
      this.at = frame.next;
      if (frame.filled === 0) continue;
      const problem = frame.flaw ? FLAWS[frame.flaw] : this.#shapeProblem(text, frame);
      return { start: frame.start, end: frame.end, problem, frame };
    }
  }

  tooLong(text: string, number: number): Fault {
    return this.#framer.frame(text, this.at, true)?.flaw === 'unclosed' ? unclosedQuote(number) : rowTooLarge(number);
  }

  rowsOf(text: string, spans: readonly CsvSpan[], numbers: readonly number[]): Row[] {
    const columns = this.#columns;
    const frames = spans.map(({ frame }) => frame);
    return this.#parser.cellsOf(text, frames).map((cells, index) => {
      if (cells.length > columns.length) cells.length = columns.length;
      return { number: numbers[index] ?? 0, columns, cells };
    });
  }

  #shapeProblem(text: string, { start, end, width, filled }: Frame): Problem | undefined {
    const { names, headerLine } = this.#layout;
    if (width < this.#columns.length || width > names.length) {
      return {
        code: 'wrong_cell_count',
        message: `The row has ${width} cell${width === 1 ? '' : 's'}, not ${this.#columns.length}. Put quotes around a cell that holds the delimiter or a line break, or check \`csv.delimiter\`, \`csv.header\` and \`csv.escape\`.`,
      };
    }
    if (filled > this.#columns.length) return UNNAMED_CELL;
    const from = text.charCodeAt(start) === 0xfeff ? start + 1 : start;
    return end - from === headerLine?.length && text.startsWith(headerLine, from) ? REPEATED_HEADER : undefined;
  }
}

export function csvInput(fileText: FileText, layout: Layout): Input {
  // Excel pads rows with unnamed, empty columns. An unnamed one further left, such as the index of pandas, holds data.
  const named = layout.names.slice(0, layout.names.findLastIndex((name) => name !== '') + 1);
  const header = named.map((name, index) => name || `column_${index + 1}`);
  checkHeader(header);
  const format = { preamble: layout.preamble, splitter: (): CsvSplitter => new CsvSplitter(layout, header) };
  return {
    header,
    chunks: (from: Position, { chunkRows }: ReadOptions): AsyncIterable<Chunk> =>
      textChunks(fileText, format, from, chunkRows),
  };
}
