import { MB } from '../limits.ts';
import type { CsvSettings } from '../settings.ts';
import type { TextSample } from '../text/file-text.ts';

export type Escape = NonNullable<CsvSettings['escape']>;

export interface Dialect {
  readonly delimiter: string;
  readonly escape: Escape;
  /** An unquoted cell that is exactly this is null. */
  readonly nullText: string | false;
  /** A space after a delimiter belongs to the delimiter, as in `a, b, c`. */
  readonly isSpaced?: boolean;
}

/** A cell that csv-parse would misread as it stands. It lies at start..end, and a padded one's own text at from..to. */
export type OddCell = { readonly index: number; readonly start: number; readonly end: number } & (
  | { readonly kind: 'null' | 'escaped' }
  | { readonly kind: 'padded'; readonly from: number; readonly to: number }
);

/** The outline of one row. */
export interface Frame {
  start: number;
  end: number;
  /** Where the following row starts. */
  next: number;
  width: number;
  /** The number of cells up to the last one that is not blank. */
  filled: number;
  /** `unclosed`: a quote runs over its line and does not end as a cell does, so the row's end cannot be known. */
  flaw: 'quote' | 'escape' | 'unclosed' | undefined;
  odd: OddCell[] | undefined;
}

const TAB = 9;
const LF = 10;
const CR = 13;
const SPACE = 32;
const QUOTE = 34;
const BACKSLASH = 92;
/** Bounded, because each repeat takes room on the regular expression's stack. */
const QUOTED_TEXT = /[^"]*(?:""[^"]*){0,1000}/y;

/**
 * Finds where rows end and whether their quoting is sound; csv-parse then reads the cells. On its own it either
 * stops at `5" disk` or lets a stray quote swallow rows, and it is faster when given whole rows.
 */
export class Framer {
  readonly #delimiter: number;
  readonly #escape: Escape;
  readonly #nullText: string | false;
  readonly #isSpaced: boolean;

  constructor({ delimiter, escape: style, nullText, isSpaced = false }: Dialect) {
    this.#delimiter = delimiter.charCodeAt(0);
    this.#escape = style;
    this.#nullText = nullText;
    this.#isSpaced = isSpaced;
  }

  /** The row at `start`, or nothing if the text does not hold all of it. */
  frame(text: string, start: number, last: boolean): Frame | undefined {
    if (start >= text.length) return undefined;
    const row: Frame = { start, end: start, next: start, width: 0, filled: 0, flaw: undefined, odd: undefined };
    let at = start - 1;
    do {
      const cell = at + 1;
      const first = this.#skipPadding(text, cell);
      const quoted = first < text.length && text.charCodeAt(first) === QUOTE && this.#escape !== 'backslash-unquoted';
      at = quoted ? this.#quoted(text, cell, first, row) : this.#unquoted(text, cell, first, row);
      row.width++;
    } while (row.flaw !== 'unclosed' && at < text.length && text.charCodeAt(at) === this.#delimiter);

    // The last character may be half of a CRLF or of an escape.
    const atEdge = at >= text.length || (at === text.length - 1 && text.charCodeAt(at) === CR);
    if (atEdge && !last) return undefined;
    row.end = at;
    row.next = Math.min(text.length, text.startsWith('\r\n', at) ? at + 2 : at + 1);
    return row;
  }

  #skipPadding(text: string, from: number): number {
    let at = from;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if ((code !== SPACE && code !== TAB) || code === this.#delimiter) break;
    }
    return at;
  }

  #endsCell(code: number): boolean {
    return code === this.#delimiter || code === LF || code === CR;
  }

  #unquoted(text: string, start: number, first: number, row: Frame): number {
    const escapes = this.#escape === 'backslash-unquoted';
    let kind: 'null' | 'escaped' | undefined;
    let sound = true;
    let end = first;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (this.#endsCell(code)) break;
      if (!escapes || (code !== BACKSLASH && code !== QUOTE)) continue;
      kind = 'escaped';
      if (code === QUOTE) continue;
      const escaped = text.charCodeAt(end + 1);
      if (escaped === BACKSLASH || escaped === QUOTE || this.#endsCell(escaped)) end++;
      else sound = false;
    }
    const nullText = this.#nullText;
    const from = this.#isSpaced && row.width > 0 && text.charCodeAt(start) === SPACE ? start + 1 : start;
    if (nullText !== false && end - from === nullText.length && text.startsWith(nullText, from)) kind = 'null';
    else if (!sound) row.flaw ??= 'escape';
    if (kind) addOdd(row, { kind, index: row.width, start, end });
    else if (from > start) addOdd(row, { kind: 'padded', index: row.width, start, end, from, to: end });
    if (end > first) row.filled = row.width + 1;
    return end;
  }

  #quoted(text: string, start: number, open: number, row: Frame): number {
    const close = this.#escape === 'backslash' ? backslashedEnd(text, open, row) : doubledEnd(text, open);
    if (close > open + 1) row.filled = row.width + 1;
    if (close >= text.length) {
      row.flaw = 'unclosed';
      return text.length;
    }
    const end = this.#skipPadding(text, close + 1);
    if (end >= text.length || this.#endsCell(text.charCodeAt(end))) {
      if (open > start || end > close + 1) {
        addOdd(row, { kind: 'padded', index: row.width, start, end, from: open, to: close + 1 });
      }
      return end;
    }
    row.filled = row.width + 1;
    row.flaw = lineEnd(text, open) < close ? 'unclosed' : 'quote';
    return row.flaw === 'unclosed' ? close : lineEnd(text, close);
  }
}

/** The first `count` rows of the sample that are not blank. */
export function framesOf({ text, last }: TextSample, start: number, dialect: Dialect, count: number): Frame[] {
  const framer = new Framer(dialect);
  const frames: Frame[] = [];
  for (let frame = framer.frame(text, start, last); frame; frame = framer.frame(text, frame.next, last)) {
    if (frame.filled > 0 || frame.flaw) frames.push(frame);
    if (frames.length === count || frame.flaw === 'unclosed') break;
  }
  return frames;
}

function addOdd(row: Frame, cell: OddCell): void {
  row.odd ??= [];
  // No header is this wide, so the row is broken whatever it holds.
  if (row.width < MB) row.odd.push(cell);
}

function lineEnd(text: string, from: number): number {
  let at = from;
  while (at < text.length && text.charCodeAt(at) !== LF && text.charCodeAt(at) !== CR) at++;
  return at;
}

function doubledEnd(text: string, open: number): number {
  let at = open + 1;
  do {
    QUOTED_TEXT.lastIndex = at;
    QUOTED_TEXT.test(text);
    at = QUOTED_TEXT.lastIndex;
  } while (text.startsWith('""', at));
  return at;
}

function backslashedEnd(text: string, open: number, row: Frame): number {
  let at = open + 1;
  for (; at < text.length && text.charCodeAt(at) !== QUOTE; at++) {
    if (text.charCodeAt(at) !== BACKSLASH) continue;
    const escaped = text.charCodeAt(++at);
    if (escaped !== QUOTE && escaped !== BACKSLASH) row.flaw ??= 'escape';
  }
  return at;
}
