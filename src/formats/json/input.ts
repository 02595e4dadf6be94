import type { Fault, Problem } from '../../fault.ts';
import type { Chunk, Input, Position, ReadOptions, Row } from '../../rows/input.ts';
import type { Value } from '../../rows/value.ts';
import { refusal, rowTooLarge, TOO_DEEP } from '../limits.ts';
import { type Span, type Splitter, textChunks } from '../text/chunks.ts';
import type { FileText, TextSample } from '../text/file-text.ts';
import { KeySets } from './key-sets.ts';
import { JsonScanner, matchEnd } from './scanner.ts';

interface JsonSpan extends Span {
  readonly columns: readonly string[];
  readonly cells: readonly Value[];
}

/** `lines`: objects follow one another. Otherwise the file is an array, and the place is `inside` or `outside` it. */
type State = 'lines' | 'inside' | 'outside';

const INVALID: Problem = {
  code: 'invalid_json',
  message: 'The row is not valid JSON. Write one whole object on each line.',
};
const NOT_OBJECT: Problem = {
  code: 'not_an_object',
  message: 'The row is JSON, but not an object. Write each row as {"column": value}.',
};

const BETWEEN_ROWS = /[ \t\r\n,\ufeff]*/y;
/** What may follow an object on its line, before the line's end or another object. */
const AFTER_ROW = /[ \t,]*/y;
const LINE_END = /[\r\n]/g;

function lineEnd(text: string, from: number): number {
  LINE_END.lastIndex = from;
  return LINE_END.exec(text)?.index ?? text.length;
}

/** A broken row is its line. If it is a pretty-printed object, it runs up to the next line that opens an object. */
function brokenEnd(text: string, start: number): number {
  const end = lineEnd(text, start);
  if (text[start] !== '{') return end;
  const secondStart = matchEnd(/\s*/y, text, end);
  if (secondStart === text.length) return text.length;
  const indented = !/[\r\n]/.test(text.charAt(secondStart - 1)) && text[secondStart] !== '{';
  const loneBrace = text.slice(start, end).trim() === '{' && text[secondStart] === '"';
  if (!indented && !loneBrace) return end;
  const nextObject = /[\r\n]\{/g;
  nextObject.lastIndex = end;
  return nextObject.exec(text)?.index ?? text.length;
}

function brokenArray(row: number): Fault {
  return refusal({
    code: 'invalid_json',
    message: `The JSON array is broken or cut short at row ${row}, so the rows from there on cannot be told apart. Mend it, or export JSON Lines, where a broken row costs only itself.`,
  });
}

class JsonSplitter implements Splitter<JsonSpan> {
  at = 0;
  state: State;
  readonly #scanner = new JsonScanner();
  readonly #keySets = new KeySets();

  constructor(state: State) {
    this.state = state;
  }

  next(text: string, last: boolean, number: number): JsonSpan | Fault | undefined {
    for (;;) {
      this.at = matchEnd(BETWEEN_ROWS, text, this.at);
      if (this.at === text.length) return last && this.state === 'inside' ? brokenArray(number) : undefined;
      if (this.state === 'outside' && text[this.at] === '[') this.state = 'inside';
      else if (this.state === 'inside' && text[this.at] === ']') this.state = 'outside';
      else return this.state === 'inside' ? this.#element(text, last, number) : this.#line(text, last);
      this.at++;
    }
  }

  tooLong(_text: string, number: number): Fault {
    return rowTooLarge(number);
  }

  rowsOf(_text: string, spans: readonly JsonSpan[], numbers: readonly number[]): Row[] {
    return spans.map(({ columns, cells }, index) => ({ number: numbers[index] ?? 0, columns, cells }));
  }

  #element(text: string, last: boolean, number: number): JsonSpan | Fault | undefined {
    const valid = this.#scanner.scan(text, this.at);
    if (this.#scanner.at >= text.length && !last) return undefined;
    if (valid) return this.#scanned(text);
    if (!this.#scanner.tooDeep) return brokenArray(number);
    return refusal({ ...TOO_DEEP, message: `Row ${number}: ${TOO_DEEP.message}` });
  }

  #line(text: string, last: boolean): JsonSpan | undefined {
    const valid = this.#scanner.scan(text, this.at);
    const after = matchEnd(AFTER_ROW, text, this.#scanner.at);
    if (after >= text.length && !last) return undefined;
    const next = text[after] ?? '\n';
    if (valid && (next === '\n' || next === '\r' || (next === '{' && text[this.at] === '{')))
      return this.#scanned(text);

    const start = this.at;
    const end = brokenEnd(text, start);
    if (end >= text.length && !last) return undefined;
    this.at = end;
    const problem = this.#scanner.tooDeep ? TOO_DEEP : INVALID;
    return { start, end: start + text.slice(start, end).trimEnd().length, problem, columns: [], cells: [] };
  }

  #scanned(text: string): JsonSpan {
    const start = this.at;
    const { at: end, keys, cells } = this.#scanner;
    const { columns, problem } = this.#keySets.of(keys);
    this.at = end;
    return { start, end, problem: text[start] === '{' ? problem : NOT_OBJECT, columns, cells };
  }
}

export function jsonInput(fileText: FileText, sample: TextSample): Input {
  // A first line such as [1, 2] with objects below it is one bad row of JSON Lines.
  const isArray = /^\s*\[(?![^{\r\n]*[^\s,{]\r?\n\{)/.test(sample.text);
  const first: State = isArray ? 'outside' : 'lines';
  const splitter = (state: string): JsonSplitter => new JsonSplitter(state === 'inside' ? state : first);
  return {
    header: undefined,
    chunks: (from: Position, { chunkRows }: ReadOptions): AsyncIterable<Chunk> =>
      textChunks(fileText, { preamble: 0, splitter }, from, chunkRows),
  };
}
