import type { Bytes } from '../../rows/input.ts';
import { type Compression, compressionOf, SIGNATURE_BYTES } from '../identify.ts';
import { MB } from '../limits.ts';
import { rangesOf } from '../ranges.ts';
import type { FormatSettings } from '../settings.ts';
import { decode, encodingOf } from './decode.ts';
import { decompress } from './decompress.ts';
import { TextWindow } from './window.ts';

/** How many characters decide the dialect. Fixed, so that every attempt at a file decides alike. */
const SAMPLE_LENGTH = MB;

/** The start of a file's text. */
export interface TextSample {
  readonly text: string;
  /** It is the whole file. */
  readonly last: boolean;
  /** Throws the error that cut it short, if one did. */
  throwIfStuck(): void;
}

/** What a file holds once its compression is taken off. */
export interface FileText {
  readonly compression: Compression | undefined;
  readonly head: Uint8Array;
  readonly encoding: string;
  /** Whether a count of the text's UTF-8 bytes is an offset in the file. */
  readonly seekable: boolean;
  sample(): Promise<TextSample>;
  /** `offset` is 0 unless the text is seekable. */
  textFrom(offset: number): TextWindow;
  /** About how much of the file has been read. `offset` counts only if the text is seekable. */
  shareAt(offset: number): number;
}

async function headOf(pieces: AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  let head = Buffer.alloc(0);
  try {
    for await (const piece of pieces) {
      head = Buffer.concat([head, piece.subarray(0, SIGNATURE_BYTES)]);
      if (head.length >= SIGNATURE_BYTES) break;
    }
  } catch (error) {
    // The error comes again when the rows are read, after those that lie before it.
    if (head.length === 0) throw error;
  }
  return head;
}

async function sampleOf(window: TextWindow): Promise<TextSample> {
  await window.slide(0, SAMPLE_LENGTH + 1);
  await window.close();
  const full = window.text.length > SAMPLE_LENGTH;
  const throwIfStuck = (): void => (full ? undefined : window.throwIfStuck());
  return { text: window.text.slice(0, SAMPLE_LENGTH), last: window.last && !full, throwIfStuck };
}

export async function openFileText(bytes: Bytes, settings: FormatSettings): Promise<FileText> {
  const compression = compressionOf(await bytes.read(0, Math.min(bytes.size, SIGNATURE_BYTES)));
  let used = 0;
  async function* counted(ranges: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    used = 0;
    for await (const range of ranges) {
      yield range;
      used += range.length;
    }
  }
  const piecesFrom = (offset: number, ahead: number): AsyncIterable<Uint8Array> => {
    const ranges = counted(rangesOf(bytes, offset, ahead));
    return compression ? decompress(ranges, compression, settings.maxFileSize) : ranges;
  };
  const head = await headOf(piecesFrom(0, 0));
  const encoding = encodingOf(head, settings.encoding);
  const seekable = compression === undefined && encoding === 'utf-8';
  return {
    compression,
    head,
    encoding,
    seekable,
    shareAt: (offset: number): number => (seekable ? offset : used) / bytes.size,
    sample: (): Promise<TextSample> => sampleOf(new TextWindow(decode(piecesFrom(0, 0), encoding))),
    textFrom: (offset: number): TextWindow => new TextWindow(decode(piecesFrom(offset, 1), encoding)),
  };
}
