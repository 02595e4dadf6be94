import type { Bytes, Chunk, Input } from '../rows/input.ts';
import { csvInput } from './csv/input.ts';
import { type Expects, layoutOf } from './csv/layout.ts';
import { extensionOf, formatMismatch, formatOf } from './identify.ts';
import { jsonInput } from './json/input.ts';
import { fileTooLarge } from './limits.ts';
import { keepingHead } from './ranges.ts';
import type { FormatSettings } from './settings.ts';
import { wrongEncoding } from './text/decode.ts';
import { openFileText } from './text/file-text.ts';

const EMPTY: Input = { header: undefined, async *chunks(): AsyncGenerator<Chunk> {} };

const DELIMITER_BY_EXTENSION = new Map([
  ['tsv', '\t'],
  ['psv', '|'],
]);

/** An object, or an array that is empty or starts with one. A CSV header such as `[id],[name]` is neither. */
const JSON_START = /^\s*(?:\{\s*["}]|\[\s*[{\]])/;

/** `expects` says whether the sync knows a column by name: evidence for the delimiter and the header row. */
export async function openFile(
  bytes: Bytes,
  name: string,
  settings: FormatSettings,
  expects: Expects = (): boolean => false,
): Promise<Input> {
  if (bytes.size > settings.maxFileSize) throw fileTooLarge(settings.maxFileSize, 'as stored');
  const file = await keepingHead(bytes);
  const fileText = await openFileText(file, settings);
  if (fileText.head.length === 0) return EMPTY;

  const format = formatOf(fileText.head, name, settings.format, fileText.compression);
  // Loaded only when needed, so that a preview of a small text file starts quickly.
  if (format === 'parquet') return (await import('./parquet/input.ts')).parquetInput(file);

  const sample = await fileText.sample();
  // UTF-16 without its mark is valid UTF-8, with a NUL beside every letter.
  if (sample.text.slice(0, 4).includes('\0')) throw wrongEncoding(fileText.encoding);
  const looksLikeJson = JSON_START.test(sample.text) && settings.csv?.header !== false;
  if (format === 'json' || (format === undefined && looksLikeJson)) return jsonInput(fileText, sample);
  if (looksLikeJson && settings.format === undefined) throw formatMismatch('JSON');

  const layout = layoutOf(sample, settings.csv ?? {}, expects, DELIMITER_BY_EXTENSION.get(extensionOf(name)));
  return layout ? csvInput(fileText, layout) : EMPTY;
}
