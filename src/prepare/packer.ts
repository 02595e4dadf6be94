import type { Position } from '../rows/input.ts';
import type { EncodedChunk, PreparedChunk, Reject } from './prepared.ts';

/** A chunk is full at this size, so that memory does not depend on how large rows are. */
const FULL_BYTES = 1024 * 1024;

/** Gathers an input's small chunks into one that is worth a checkpoint. Their strings are garbage at once. */
export class Packer {
  readonly #firstRow: number;
  #end: Position;
  readonly #rows: number[] = [];
  readonly #rejects: Reject[] = [];
  readonly #keys: string[] = [];
  readonly #keyStarts = [0];
  readonly #bodyStarts = [0];
  readonly #groups: number[] = [];
  readonly #groupNames: string[] = [];
  #bytes = Buffer.allocUnsafeSlow(0);
  #rejectedSize = 0;
  #inputSize = 0;

  constructor(after: Position) {
    this.#firstRow = after.row + 1;
    this.#end = after;
  }

  /** Rejects included. */
  get rowCount(): number {
    return this.#end.row - this.#firstRow + 1;
  }

  get isFull(): boolean {
    return this.#size >= FULL_BYTES;
  }

  add({ end, rows, records, rejects }: EncodedChunk, inputSize: number): void {
    this.#inputSize += inputSize;
    this.#end = end;
    for (const row of rows) this.#rows.push(row);
    for (const reject of rejects) {
      this.#rejects.push(reject);
      this.#rejectedSize += reject.raw.length;
    }
    if (records.length === 0) return;
    let keyEnd = this.#keyStarts.at(-1) as number;
    for (const { key, group } of records) {
      keyEnd += key.length;
      this.#keyStarts.push(keyEnd);
      if (group !== this.#groupNames.at(-1)) this.#groupNames.push(group);
      this.#groups.push(this.#groupNames.length - 1);
    }
    this.#keys.push(records.map(({ key }) => key).join(''));
    this.#addBodies(records.map(({ body }) => body));
  }

  pack(): PreparedChunk {
    return {
      firstRow: this.#firstRow,
      size: this.#size,
      end: this.#end,
      rows: this.#rows,
      keys: { text: this.#keys.join(''), starts: Int32Array.from(this.#keyStarts) },
      bodies: {
        bytes: new Uint8Array(this.#bytes.buffer, 0, this.#bodyBytes),
        starts: Int32Array.from(this.#bodyStarts),
      },
      groups: Int32Array.from(this.#groups),
      groupNames: this.#groupNames,
      rejects: this.#rejects,
    };
  }

  get #size(): number {
    return Math.max(this.#bodyBytes + this.#rejectedSize, this.#inputSize);
  }

  get #bodyBytes(): number {
    return this.#bodyStarts.at(-1) as number;
  }

  #addBodies(bodies: readonly string[]): void {
    const text = bodies.join('\n');
    let end = this.#bodyBytes;
    const most = end + 3 * text.length + 1;
    if (most > this.#bytes.length) {
      const grown = Buffer.allocUnsafeSlow(Math.max(most, FULL_BYTES * 1.25));
      this.#bytes.copy(grown, 0, 0, end);
      this.#bytes = grown;
    }
    const isAscii = this.#bytes.write(text, end) === text.length;
    for (const body of bodies) {
      end += (isAscii ? body.length : Buffer.byteLength(body)) + 1;
      this.#bodyStarts.push(end);
    }
  }
}
