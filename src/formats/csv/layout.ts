import type { Fault } from '../../fault.ts';
import { refusal } from '../limits.ts';
import type { CsvSettings } from '../settings.ts';
import type { TextSample } from '../text/file-text.ts';
import { CellParser } from './cells.ts';
import { escapeOf } from './escape.ts';
import { type Dialect, type Frame, framesOf } from './frame.ts';

export type Expects = (column: string) => boolean;

/** How a CSV file is written, and where its rows begin. */
export interface Layout {
  readonly dialect: Dialect;
  /** As many as a row has cells. Some may be empty. */
  readonly names: readonly string[];
  readonly headerLine: string | undefined;
  readonly preamble: number;
}

/** One way to read the sample, and the evidence for it. */
interface Interpretation extends Layout {
  /** How many of the names the sync knows. */
  readonly known: number;
  /** The share of the first rows that are as wide as the header. */
  readonly fit: number;
  /** The first line above the header. */
  readonly title: string | undefined;
}

const DELIMITERS = [',', ';', '\t', '|'];
const HEADER_SEARCH_ROWS = 20;
const EVIDENCE_ROWS = 200;

function fitOf(frames: readonly Frame[], width: number): number {
  return frames.length === 0 ? 1 : frames.filter((row) => !row.flaw && row.width === width).length / frames.length;
}

function countFilled(names: readonly string[]): number {
  return names.filter((name) => name !== '').length;
}

/** A line above the header is passed over only if it could not be the header itself. */
function headerIndex(lines: readonly string[][], frames: readonly Frame[], expects: Expects): number {
  const known = lines.map((names) => names.filter(expects).length);
  const most = Math.max(0, ...known);
  const headsRows = (index: number): boolean => fitOf(frames.slice(index + 1), frames[index]?.width ?? 0) > 0.5;

  const best = known.indexOf(most);
  const isTitle = (names: string[], index: number): boolean => {
    if (known[index] !== 0) return countFilled(names) === 1 && headsRows(best);
    if (most > 1 || countFilled(names) < countFilled(lines[best] ?? [])) return true;
    return frames[index]?.width !== frames[best]?.width && headsRows(best);
  };
  if (most > 0 && lines.slice(0, best).every(isTitle)) return best;

  // No name is known: a title is then a lone cell, above a table whose first row holds no number.
  const table = lines.findIndex((names) => countFilled(names) !== 1);
  const names = lines[table] ?? [];
  const couldBeHeader = names.length > 1 && !names.some((name) => /^[-+]?[\d.]+$/.test(name));
  return known[0] === 0 && couldBeHeader && table < frames.length - 1 && headsRows(table) ? table : 0;
}

function readingOf(
  sample: TextSample,
  start: number,
  dialect: Dialect,
  csv: CsvSettings,
  expects: Expects,
): Interpretation {
  const frames = framesOf(sample, start, dialect, EVIDENCE_ROWS);
  if (csv.columns) {
    const fit = fitOf(frames, csv.columns.length);
    return { dialect, names: csv.columns, headerLine: undefined, preamble: start, known: 0, fit, title: undefined };
  }
  const parser = new CellParser(dialect);
  const lines = frames.slice(0, typeof csv.header === 'number' ? 1 : HEADER_SEARCH_ROWS).map((frame) => {
    const [cells = []] = frame.flaw ? [] : parser.cellsOf(sample.text, [frame]);
    return cells.map((cell) => cell?.trim() ?? '');
  });
  const index = headerIndex(lines, frames, (name) => name !== '' && expects(name));
  const names = lines[index] ?? [];
  const header = frames[index];
  return {
    dialect,
    names,
    headerLine: header && sample.text.slice(header.start, header.end),
    preamble: header?.next ?? start,
    known: names.filter(expects).length,
    fit: names.length === 0 ? 0 : fitOf(frames.slice(index + 1), names.length),
    title: index > 0 ? lines[0]?.[0] : undefined,
  };
}

function ambiguous(code: string, question: string, setting: string): Fault {
  return refusal({ code, message: `The file does not settle ${question}. Set ${setting} in the sync's \`from\`.` });
}

/** What makes a reading better, weightiest first. */
function meritsOf({ known, names, fit, title }: Interpretation): number[] {
  const splits = names.length > 1;
  return [known, names.length > 0, splits, splits && fit > 0.5, title === undefined, splits ? fit : 0].map(Number);
}

function compare(a: Interpretation, b: Interpretation): number {
  const theirs = meritsOf(b);
  return (
    meritsOf(a)
      .map((merit, index) => merit - (theirs[index] ?? 0))
      .find((lead) => lead !== 0) ?? 0
  );
}

function choose(readings: readonly Interpretation[], namedDelimiter: string | undefined): Interpretation {
  const best = readings.reduce((leader, reading) => (compare(reading, leader) > 0 ? reading : leader));
  const ties = readings.filter((reading) => compare(reading, best) === 0);
  const named = ties.find(({ dialect }) => dialect.delimiter === namedDelimiter);
  if (named) return named;
  if (
    best.names.length > 1 &&
    best.fit > 0 &&
    ties.some(({ dialect }) => dialect.delimiter !== best.dialect.delimiter)
  ) {
    throw ambiguous('ambiguous_delimiter', 'which character separates its cells', '`csv.delimiter`');
  }
  // "tags", then "a;b": a title above two columns, or one column whose values hold a semicolon.
  const oneColumnFits = readings.some(
    ({ dialect, names, fit }) => dialect.delimiter === ',' && names.length === 1 && fit === 1,
  );
  if (best.known === 0 && oneColumnFits && /^\S+$/.test(best.title ?? '')) {
    throw ambiguous(
      'ambiguous_header',
      'whether its first line is a title or the header',
      '`csv.header` to the line of the header',
    );
  }
  return best;
}

/** Where the header's line starts when the settings give it; else just after the byte order mark and `sep=` line. */
function startOf(text: string, header: CsvSettings['header']): { start: number; declared: string | undefined } {
  const [lead = '', declared] = /^\ufeff?(?:"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n|$))?/i.exec(text) ?? [];
  if (typeof header !== 'number' || header === 1) return { start: lead.length, declared };
  const [lineEnd] = text.matchAll(/\r\n?|\n/g).drop(header - 2);
  if (!lineEnd) throw noHeader(`\`csv.header\` says line ${header}, but the file has no such line near its start.`);
  return { start: lineEnd.index + lineEnd[0].length, declared };
}

/** Finds `a, b, c`: a space after every delimiter, in the header and in most of the first rows. */
function withSpacing(sample: TextSample, layout: Layout): Layout {
  const dialect = { ...layout.dialect, isSpaced: true };
  const areSpaced = (of: TextSample, start: number): boolean => {
    const frames = framesOf(of, start, dialect, EVIDENCE_ROWS);
    const spaced = frames.filter(
      ({ width, odd }) => odd?.filter((cell) => cell.index > 0 && of.text[cell.start] === ' ').length === width - 1,
    );
    return spaced.length > frames.length / 2;
  };
  const { headerLine, preamble } = layout;
  // Snowflake's unload adds no spaces, and its escapes are read from a cell's first character.
  if (headerLine === undefined || dialect.escape === 'backslash-unquoted') return layout;
  const isSpaced = areSpaced({ ...sample, text: headerLine, last: true }, 0) && areSpaced(sample, preamble);
  return isSpaced ? { ...layout, dialect } : layout;
}

function noHeader(cause: string): Fault {
  return refusal({
    code: 'unreadable_header',
    message: `${cause} Mend the header, or check \`csv.header\` and \`csv.delimiter\`.`,
  });
}

/** Undefined for a file that has nothing but blank lines. `namedDelimiter` is what the file's extension suggests. */
export function layoutOf(
  sample: TextSample,
  csv: CsvSettings,
  expects: Expects,
  namedDelimiter: string | undefined,
): Layout | undefined {
  const { start, declared } = startOf(sample.text, csv.header);
  if (sample.last && !/[^\s,;|]/.test(sample.text.slice(start))) return undefined;

  const given = csv.delimiter ?? declared;
  const readings = (given ? [given] : DELIMITERS).map((delimiter) => {
    const dialect: Dialect = { delimiter, escape: csv.escape ?? 'double-quote', nullText: csv.nullText ?? '\\N' };
    const reading = readingOf(sample, start, dialect, csv, expects);
    const style = csv.escape ?? escapeOf(sample, reading.preamble, dialect, reading.names.length);
    return style === dialect.escape ? reading : readingOf(sample, start, { ...dialect, escape: style }, csv, expects);
  });
  const layout = choose(readings, namedDelimiter);
  if (layout.names.length > 0) return withSpacing(sample, layout);
  sample.throwIfStuck();
  throw noHeader('The header has a stray quote, or does not end within the first 1 MB.');
}
