import type { Value } from '../../rows/value.ts';
import { MAX_COLUMNS, MAX_DEPTH } from '../limits.ts';

const TAB = 9;
const LF = 10;
const CR = 13;
const SPACE = 32;
const QUOTE = 34;
const COMMA = 44;
const COLON = 58;
const OPEN_ARRAY = 91;
const BACKSLASH = 92;
const CLOSE_ARRAY = 93;
const OPEN_OBJECT = 123;
const CLOSE_OBJECT = 125;
const END = -1;

const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const WORD = /[\w.+-]*/y;
const PLAIN_TEXT = /[ !#-[\]-\uffff]*/y;
/** Bounded, because each repeat takes room on the regular expression's stack. */
const ESCAPED_TEXT = /(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[ !#-[\]-\uffff]*){0,1000}/y;
const LINE_BREAKS = /[\r\n][ \t\r\n]*/g;

export function matchEnd(pattern: RegExp, text: string, from: number): number {
  pattern.lastIndex = from;
  pattern.test(text);
  return pattern.lastIndex;
}

/** Checks JSON as strictly as JSON.parse does, but keeps numbers and nested values as their text. */
export class JsonScanner {
  /** After a scan, the index just past the value, or of what was wrong. It is the text's length if the text ran out. */
  at = 0;
  tooDeep = false;
  /** The members of the object that was last scanned, up to one more than the limit. */
  keys: string[] = [];
  cells: Value[] = [];
  #text = '';
  #sawEscape = false;
  #sawLineBreak = false;

  /** Whether a whole JSON value starts at `start`. */
  scan(text: string, start: number): boolean {
    this.#text = text;
    this.at = start;
    this.tooDeep = false;
    this.keys = [];
    this.cells = [];
    return this.#value(0);
  }

  /** Moves past white space, and returns the character there. */
  #peek(): number {
    const text = this.#text;
    for (; this.at < text.length; this.at++) {
      const code = text.charCodeAt(this.at);
      if (code > SPACE) return code;
      if (code === LF || code === CR) this.#sawLineBreak = true;
      else if (code !== SPACE && code !== TAB) return code;
    }
    return END;
  }

  #take(code: number): boolean {
    if (this.#peek() !== code) return false;
    this.at++;
    return true;
  }

  #value(depth: number): boolean {
    const code = this.#peek();
    if (code === QUOTE) return this.#string();
    if (code !== OPEN_OBJECT && code !== OPEN_ARRAY) return this.#literal();
    this.tooDeep = depth === MAX_DEPTH;
    if (this.tooDeep) return false;
    this.at++;
    const close = code === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
    if (this.#take(close)) return true;
    do {
      if (!(code === OPEN_OBJECT ? this.#member(depth + 1) : this.#value(depth + 1))) return false;
    } while (this.#take(COMMA));
    return this.#take(close);
  }

  #member(depth: number): boolean {
    if (this.#peek() !== QUOTE) return false;
    const keyStart = this.at;
    if (!this.#string()) return false;
    if (depth > 1 || this.keys.length > MAX_COLUMNS) return this.#take(COLON) && this.#value(depth);

    this.keys.push(this.#stringFrom(keyStart));
    if (!this.#take(COLON)) return false;
    this.#peek();
    const start = this.at;
    this.#sawLineBreak = false;
    if (!this.#value(depth)) return false;
    this.cells.push(this.#cellFrom(start));
    return true;
  }

  #string(): boolean {
    const text = this.#text;
    let at = matchEnd(PLAIN_TEXT, text, this.at + 1);
    this.#sawEscape = text.charCodeAt(at) === BACKSLASH;
    while (text.charCodeAt(at) === BACKSLASH) {
      const end = matchEnd(ESCAPED_TEXT, text, at);
      if (end === at) return this.#failInWord(at + 1);
      at = end;
    }
    const isClosed = text.charCodeAt(at) === QUOTE;
    this.at = isClosed ? at + 1 : at;
    return isClosed;
  }

  #literal(): boolean {
    LITERAL.lastIndex = this.at;
    if (!LITERAL.test(this.#text)) return this.#failInWord(this.at);
    const end = LITERAL.lastIndex;
    // A number may have been cut at "1." or "1e".
    const next = this.#text[end];
    if (next === '.' || next === 'e' || next === 'E') return this.#failInWord(end);
    this.at = end;
    return true;
  }

  /** Fails at the word's end, so that a word cut by the end of the text counts as text running out. */
  #failInWord(from: number): false {
    WORD.lastIndex = from;
    this.at = WORD.test(this.#text) ? WORD.lastIndex : this.#text.length;
    return false;
  }

  #stringFrom(start: number): string {
    return this.#sawEscape ? JSON.parse(this.#text.slice(start, this.at)) : this.#text.slice(start + 1, this.at - 1);
  }

  #cellFrom(start: number): Value {
    const code = this.#text.charCodeAt(start);
    if (code === QUOTE) return this.#stringFrom(start);
    const text = this.#text.slice(start, this.at);
    if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      return { kind: 'json', text: this.#sawLineBreak ? text.replace(LINE_BREAKS, '') : text };
    }
    if (text === 'null') return null;
    return text === 'true' || text === 'false' ? text === 'true' : { kind: 'number', text };
  }
}
