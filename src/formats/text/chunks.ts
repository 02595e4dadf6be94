import type { Fault, Problem } from '../../fault.ts';
import type { BrokenRow, Chunk, Position, Row } from '../../rows/input.ts';
import { CHUNK_SIZE, MAX_ROW_BYTES, rowTooLarge } from '../limits.ts';
import type { FileText } from './file-text.ts';
import type { TextWindow } from './window.ts';

/** Where one row lies in the text. */
export interface Span {
  readonly start: number;
  readonly end: number;
  readonly problem: Problem | undefined;
}

/** Finds the rows of one text format. Where a row ends never depends on how much text was at hand. */
export interface Splitter<S extends Span> {
  /** The index of the first character that is not yet used. */
  at: number;
  /** What must be known, besides the offset, to go on from `at`. */
  readonly state: string;
  /** The next row; nothing if the text holds no further whole one; a Fault if its end cannot be known. */
  next(text: string, last: boolean, number: number): S | Fault | undefined;
  /** The refusal for a row that is still unfinished at the size limit. */
  tooLong(text: string, number: number): Fault;
  /** The cells of spans that have no problem. */
  rowsOf(text: string, spans: readonly S[], numbers: readonly number[]): Row[];
}

interface TextFormat<S extends Span> {
  /** How many characters come before the rows. */
  readonly preamble: number;
  splitter(state: string): Splitter<S>;
}

function isTooLarge(text: string, { start, end }: Span): boolean {
  return (end - start) * 3 > MAX_ROW_BYTES && Buffer.byteLength(text.slice(start, end)) > MAX_ROW_BYTES;
}

/** Up to `count` rows after row `row`, and the Fault that stopped the search, if one did. */
function findSpans<S extends Span>(
  splitter: Splitter<S>,
  { text, last }: TextWindow,
  start: number,
  row: number,
  count: number,
): { spans: S[]; used: number; state: string; fault?: Fault } {
  const spans: S[] = [];
  let { at: used, state } = splitter;
  while (spans.length < count && (used - start < CHUNK_SIZE || spans.length === 0)) {
    const number = row + spans.length + 1;
    const span = splitter.next(text, last, number);
    if (span === undefined) return { spans, used: splitter.at, state: splitter.state };
    if (span instanceof Error) return { spans, used, state, fault: span };
    if (isTooLarge(text, span)) return { spans, used, state, fault: rowTooLarge(number) };
    spans.push(span);
    used = splitter.at;
    state = splitter.state;
  }
  return { spans, used, state };
}

function chunkOf<S extends Span>(splitter: Splitter<S>, text: string, spans: readonly S[], end: Position): Chunk {
  const first = end.row - spans.length + 1;
  const whole: S[] = [];
  const numbers: number[] = [];
  const broken: BrokenRow[] = [];
  const rawOf = ({ number }: { number: number }): string => {
    const span = spans[number - first];
    return span ? text.slice(span.start, span.end) : '';
  };
  spans.forEach((span, index) => {
    const number = first + index;
    if (span.problem) broken.push({ number, problem: span.problem, raw: rawOf({ number }) });
    else {
      whole.push(span);
      numbers.push(number);
    }
  });
  return { rows: splitter.rowsOf(text, whole, numbers), broken, end, rawOf };
}

/** A token is a byte offset and the splitter's state. Without one, the rows before `from` are found again and skipped. */
export async function* textChunks<S extends Span>(
  fileText: FileText,
  format: TextFormat<S>,
  from: Position,
  chunkRows: number,
): AsyncGenerator<Chunk> {
  const token = fileText.seekable ? /^(\d+):(.*)$/.exec(from.token) : null;
  let offset = Number(token?.[1] ?? 0);
  let row = token ? from.row : 0;
  const splitter = format.splitter(token?.[2] ?? '');
  const window = fileText.textFrom(offset);
  try {
    await window.slide(0, CHUNK_SIZE);
    splitter.at = token ? 0 : format.preamble;
    for (let start = 0; ; ) {
      const { text } = window;
      const skipping = row < from.row;
      const { spans, used, state, fault } = findSpans(
        splitter,
        window,
        start,
        row,
        skipping ? from.row - row : chunkRows,
      );
      row += spans.length;
      if (fileText.seekable) offset += Buffer.byteLength(text.slice(start, used));
      if (spans.length > 0 && !skipping) {
        yield chunkOf(splitter, text, spans, {
          row,
          token: fileText.seekable ? `${offset}:${state}` : '',
          share: fileText.shareAt(offset),
        });
      }
      if (fault) throw fault;

      start = used;
      if (spans.length === 0) {
        if (window.last) return;
        const unfinished = text.length - used;
        if (unfinished > MAX_ROW_BYTES + CHUNK_SIZE) throw splitter.tooLong(text, row + 1);
        window.throwIfStuck();
        // Doubling keeps the time linear for a long row, which is scanned from its start each time.
        start = await window.slide(
          used,
          Math.min(Math.max(CHUNK_SIZE, unfinished * 2), MAX_ROW_BYTES + CHUNK_SIZE + 1),
        );
      }
      splitter.at = start;
    }
  } finally {
    await window.close();
  }
}
