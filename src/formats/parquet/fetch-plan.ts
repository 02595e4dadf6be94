import type { Bytes } from '../../rows/input.ts';
import { MB } from '../limits.ts';
import { RANGE_BYTES, readAhead } from '../ranges.ts';

export interface Extent {
  readonly start: number;
  readonly end: number;
}

/** One range request. Its bytes are freed once no column refers to it. */
interface Request {
  readonly start: number;
  end: number;
  read: Promise<Uint8Array> | undefined;
}

interface Piece extends Extent {
  readonly request: Request;
}

/** Shared among the columns, each of which holds one range and awaits another. */
const RANGE_BUDGET = 32 * MB;
const MIN_RANGE = MB / 16;
/** Fetching this many unwanted bytes costs less than another request. */
const MAX_GAP = MB / 4;

const NOTHING: Uint8Array = new Uint8Array();

function sizeOf(extent: Extent | undefined): number {
  return extent ? extent.end - extent.start : 0;
}

/** One column's bytes, through all row groups, as a stream. */
export class ColumnBytes {
  readonly #file: Bytes;
  /** In reverse, so that taking the next is a pop. */
  readonly #pieces: Piece[];
  #held = NOTHING;
  #current: Request | undefined;

  constructor(file: Bytes, pieces: Piece[]) {
    this.#file = file;
    this.#pieces = pieces.reverse();
  }

  /** At least `length` bytes from here on, or all that are left. */
  async peek(length: number): Promise<Uint8Array> {
    if (this.#held.length === 0 && length > 0) this.#held = await this.#nextPiece();
    if (this.#held.length >= length) return this.#held;
    // Filled piece by piece, so that a large page is never in memory twice.
    let size = this.#held.length;
    for (let index = -1; size < length && -index <= this.#pieces.length; index--)
      size += sizeOf(this.#pieces.at(index));
    const joined = Buffer.allocUnsafe(size);
    joined.set(this.#held);
    for (let have = this.#held.length; have < size; ) {
      const part = await this.#nextPiece();
      joined.set(part, have);
      have += part.length;
    }
    this.#held = joined;
    return joined;
  }

  /** Passes over bytes, fetching only the range in which they end. */
  async skip(length: number): Promise<void> {
    if (length < this.#held.length) {
      this.#held = this.#held.subarray(length);
      return;
    }
    let left = length - this.#held.length;
    while (this.#pieces.length > 0 && sizeOf(this.#pieces.at(-1)) <= left) left -= sizeOf(this.#pieces.pop());
    this.#held = left > 0 ? (await this.#nextPiece()).subarray(left) : NOTHING;
  }

  async #nextPiece(): Promise<Uint8Array> {
    const piece = this.#pieces.pop();
    if (piece === undefined) return NOTHING;
    const { request } = piece;
    const read = this.#start(request);
    if (request !== this.#current) {
      this.#current = request;
      const following = this.#pieces.findLast((other) => other.request !== request);
      if (following) this.#start(following.request);
    }
    return (await read).subarray(piece.start - request.start, piece.end - request.start);
  }

  #start(request: Request): Promise<Uint8Array> {
    request.read ??= readAhead(this.#file, request.start, request.end - request.start);
    return request.read;
  }
}

/** Cuts large column chunks into ranges, and lets small neighbours share one. `columns` holds each one's chunks. */
export function planFetches(file: Bytes, columns: readonly (readonly Extent[])[]): ColumnBytes[] {
  const range = Math.max(MIN_RANGE, Math.min(RANGE_BYTES, Math.floor(RANGE_BUDGET / columns.length)));
  const piecesOf = new Map<Extent, Piece[]>();
  let shared: Request | undefined;
  for (const chunk of columns.flat().sort((a, b) => a.start - b.start)) {
    const pieces: Piece[] = [];
    piecesOf.set(chunk, pieces);
    if (chunk.end - chunk.start > range) {
      for (let start = chunk.start; start < chunk.end; start += range) {
        const end = Math.min(chunk.end, start + range);
        pieces.push({ start, end, request: { start, end, read: undefined } });
      }
      shared = undefined;
    } else if (chunk.end > chunk.start) {
      if (!shared || chunk.start - shared.end > Math.min(range, MAX_GAP) || chunk.end - shared.start > RANGE_BYTES) {
        shared = { ...chunk, read: undefined };
      }
      shared.end = Math.max(shared.end, chunk.end);
      pieces.push({ ...chunk, request: shared });
    }
  }
  return columns.map(
    (chunks) =>
      new ColumnBytes(
        file,
        chunks.flatMap((chunk) => piecesOf.get(chunk) ?? []),
      ),
  );
}
