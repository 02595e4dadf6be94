import type { Bytes } from '../rows/input.ts';
import { MB } from './limits.ts';

export const RANGE_BYTES = 8 * MB;

/** Fetches the first range once and serves it from memory, so that a small file costs one request. */
export async function keepingHead(bytes: Bytes): Promise<Bytes> {
  const head = bytes.size === 0 ? new Uint8Array() : await bytes.read(0, Math.min(bytes.size, RANGE_BYTES));
  return {
    size: bytes.size,
    read: async (offset: number, length: number): Promise<Uint8Array> =>
      offset + length <= head.length ? head.subarray(offset, offset + length) : bytes.read(offset, length),
  };
}

/** A read that may never be awaited. If it fails, only whoever awaits it hears of that. */
export function readAhead(bytes: Bytes, offset: number, length: number): Promise<Uint8Array> {
  const read = bytes.read(offset, length);
  read.catch(() => undefined);
  return read;
}

/** The file from `offset` on, with `ahead` further ranges on their way while one is in use. */
export async function* rangesOf(bytes: Bytes, offset: number, ahead: number): AsyncGenerator<Uint8Array> {
  const reads: Promise<Uint8Array>[] = [];
  for (let at = offset; ; ) {
    while (at < bytes.size && reads.length <= ahead) {
      const end = Math.min(bytes.size, at - (at % RANGE_BYTES) + RANGE_BYTES);
      reads.push(readAhead(bytes, at, end - at));
      at = end;
    }
    const next = reads.shift();
    if (next === undefined) return;
    yield await next;
  }
}
