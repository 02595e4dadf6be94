import type { Fault } from '../../fault.ts';
import { MAX_ROW_BYTES, MB, refusal } from '../limits.ts';

const MARKS = [
  { encoding: 'utf-8', bytes: [0xef, 0xbb, 0xbf] },
  { encoding: 'utf-16le', bytes: [0xff, 0xfe] },
  { encoding: 'utf-16be', bytes: [0xfe, 0xff] },
];
const [LF, ZERO] = [0x0a, 0x30];
const PIECE_BYTES = 2 * MB;
const STRICT = { fatal: true, ignoreBOM: true };

/** A byte order mark outranks the setting. */
export function encodingOf(head: Uint8Array, setting: string | undefined): string {
  const mark = MARKS.find(({ bytes }) => bytes.every((byte, index) => head[index] === byte));
  return mark?.encoding ?? new TextDecoder(setting).encoding;
}

export function wrongEncoding(encoding: string): Fault {
  return refusal({
    code: 'invalid_encoding',
    message:
      `The file is not valid ${encoding} text. Save it as UTF-8, or set \`encoding\` in the sync's \`from\`: ` +
      'windows-1252 for most files from Excel on Windows, utf-16le for "Unicode" text.',
  });
}

/** The end of the last character below `limit`. No encoding uses those below "0" inside a longer character. */
function lastCut(bytes: Uint8Array, bytesBefore: number, encoding: string, limit: number): number {
  const width = encoding.startsWith('utf-16') ? 2 : 1;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let end = bytes.length - ((bytesBefore + bytes.length) % width); end >= width; end -= width) {
    const unit = width === 1 ? view.getUint8(end - 1) : view.getUint16(end - 2, encoding === 'utf-16le');
    if (unit < limit) return end;
  }
  return 0;
}

function textBeforeError(bytes: Uint8Array, encoding: string): string {
  let text = '';
  for (let good = 0, bad = bytes.length + 1; bad - good > 1; ) {
    const middle = (good + bad) >>> 1;
    try {
      text = new TextDecoder(encoding, STRICT).decode(bytes.subarray(0, middle), { stream: true });
      good = middle;
    } catch {
      bad = middle;
    }
  }
  return text;
}

function* decodePiece(bytes: Uint8Array, encoding: string, stream: boolean): Generator<string> {
  let text: string;
  try {
    text = new TextDecoder(encoding, STRICT).decode(bytes, { stream });
  } catch {
    yield textBeforeError(bytes, encoding);
    throw wrongEncoding(encoding);
  }
  yield text;
}

/**
 * Decodes pieces that end on whole characters. A streaming TextDecoder is slower, and loses the rows that share a
 * piece with a bad byte. The byte order mark stays in the text, so that offsets in UTF-8 are offsets in the file.
 */
export async function* decode(input: AsyncIterable<Uint8Array>, encoding: string): AsyncGenerator<string> {
  let held: Uint8Array[] = [];
  let heldLength = 0;
  for await (const range of input) {
    for (let at = 0; at < range.length; at += PIECE_BYTES) {
      const bytes = range.subarray(at, at + PIECE_BYTES);
      const cut = lastCut(bytes, heldLength, encoding, LF + 1) || lastCut(bytes, heldLength, encoding, ZERO);
      if (cut > 0) {
        yield* decodePiece(Buffer.concat([...held, bytes.subarray(0, cut)]), encoding, false);
        held = [];
        heldLength = 0;
      }
      held.push(bytes.subarray(cut));
      heldLength += bytes.length - cut;
      // No row is this long. Hand it over, so that the reader can refuse it by its number.
      if (heldLength > 4 * MAX_ROW_BYTES + MB) {
        yield* decodePiece(Buffer.concat(held), encoding, true);
        throw wrongEncoding(encoding);
      }
    }
  }
  yield* decodePiece(Buffer.concat(held), encoding, false);
}
