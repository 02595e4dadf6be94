import type { DataPoints } from '../changes/comparer.ts';
import { type Body, bodyAt } from '../prepare/bodies.ts';
import { groupAt, keyAt, type PreparedChunk } from '../prepare/prepared.ts';

/** A chunk that the position has not passed yet. */
export interface OpenChunk {
  readonly prepared: PreparedChunk;
  /** The same memory as the prepared bodies. */
  readonly bodies: Buffer;
  readonly settled: Uint8Array;
  unsettled: number;
}

/** A record on its way to the destination. A class, because V8 would put such literals straight into its old space. */
export class Pending implements Body {
  readonly chunk: OpenChunk;
  readonly row: number;
  readonly group: string;
  /** Undefined where no order applies. Two keys with one hash only wait for each other needlessly. */
  readonly keyHash: number | undefined;
  /** A sieve may replace the body with a shorter one. */
  bytes: Buffer;
  start: number;
  size: number;
  points: DataPoints | undefined;
  /** The next record of the same key, which waits for this one. */
  follower: Pending | undefined;
  /** The next in its bucket of the KeyOrder. */
  neighbour: Pending | undefined;
  readonly #index: number;

  constructor(chunk: OpenChunk, index: number) {
    const { rows, keys, bodies } = chunk.prepared;
    const body = bodyAt(bodies, chunk.bodies, index);
    this.chunk = chunk;
    this.#index = index;
    this.row = rows[index] as number;
    this.group = groupAt(chunk.prepared, index);
    this.keyHash = hashOf(keys.text, keys.starts[index] as number, keys.starts[index + 1] as number);
    this.bytes = body.bytes;
    this.start = body.start;
    this.size = body.size;
  }

  get key(): string {
    return keyAt(this.chunk.prepared.keys, this.#index);
  }
}

/** FNV-1a, cut to what V8 holds without allocating. */
function hashOf(text: string, start: number, end: number): number | undefined {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return start === end ? undefined : hash >> 1;
}
