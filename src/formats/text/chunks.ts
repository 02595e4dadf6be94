import type { Fault, Problem } from '../../fault.ts';
import type { BrokenRow, Chunk, Position, Row, Transcript } from '../../rows/input.ts';
import { CHUNK_SIZE, MAX_ROW_BYTES, MB, rowTooLarge } from '../limits.ts';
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

/** Keeps only the text, and splits a row again if it is asked for. Cells that are kept cost the collector dearly. */
function transcriptOf<S extends Span>(
  splitter: Splitter<S>,
  text: string,
  spans: readonly S[],
  first: number,
): Transcript {
  const bounds = new Int32Array(2 * spans.length);
  spans.forEach(({ start, end }, index) => {
    bounds[2 * index] = start;
    bounds[2 * index + 1] = end;
  });
  const rawAt = (number: number): string => text.slice(bounds[2 * (number - first)], bounds[2 * (number - first) + 1]);
  return {
    size: (bounds.at(-1) as number) - (bounds[0] as number),
    rawOf: ({ number }) => rawAt(number),
    rowAt(number: number): Row {
      const raw = rawAt(number);
      splitter.at = 0;
      return splitter.rowsOf(raw, [splitter.next(raw, true, number) as S], [number])[0] as Row;
    },
  };
}

function rowsIn<S extends Span>(
  splitter: Splitter<S>,
  text: string,
  spans: readonly S[],
  first: number,
): Pick<Chunk, 'rows' | 'broken'> {
  const whole: S[] = [];
  const numbers: number[] = [];
  const broken: BrokenRow[] = [];
  spans.forEach((span, index) => {
    const number = first + index;
    if (span.problem) broken.push({ number, problem: span.problem, raw: text.slice(span.start, span.end) });
    else {
      whole.push(span);
      numbers.push(number);
    }
  });
  return { rows: splitter.rowsOf(text, whole, numbers), broken };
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
  const resplitter = format.splitter('');
  const window = fileText.textFrom(offset);
  try {
    await window.slide(0, MB);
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
        const first = row - spans.length + 1;
        yield {
          ...rowsIn(splitter, text, spans, first),
          transcript: transcriptOf(resplitter, text, spans, first),
          end: { row, token: fileText.seekable ? `${offset}:${state}` : '', share: fileText.shareAt(offset) },
        };
      }
      if (fault) throw fault;

      start = used;
      if (spans.length === 0) {
        if (window.last) return;
        const unfinished = text.length - used;
        if (unfinished > MAX_ROW_BYTES + MB) throw splitter.tooLong(text, row + 1);
        window.throwIfStuck();
        // Doubling keeps the time linear for a long row, which is scanned from its start each time.
        start = await window.slide(used, Math.min(Math.max(MB, unfinished * 2), MAX_ROW_BYTES + MB + 1));
      }
      splitter.at = start;
    }
  } finally {
    await window.close();
  }
}
