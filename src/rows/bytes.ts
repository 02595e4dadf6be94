import type { FileHandle } from 'node:fs/promises';
import type { Bytes } from './input.ts';

export function bytesInMemory(bytes: Uint8Array): Bytes {
  return {
    size: bytes.length,
    read: async (offset, length) => new Uint8Array(bytes.subarray(offset, offset + length)),
  };
}

export async function bytesOfFile(file: FileHandle): Promise<Bytes> {
  const stats = await file.stat();
  // A pipe has no size, and cannot be read by ranges.
  if (!stats.isFile()) return bytesInMemory(await file.readFile());
  return {
    size: stats.size,
    async read(offset: number, length: number): Promise<Uint8Array> {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offset);
      if (bytesRead < length) throw new Error('The file changed while it was being read.');
      return buffer;
    },
  };
}
