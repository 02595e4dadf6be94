import type { Transform } from 'node:stream';
import { createGunzip, createZstdDecompress, type Zlib } from 'node:zlib';
import type { Fault } from '../../fault.ts';
import type { Compression } from '../identify.ts';
import { fileTooLarge, MB, refusal } from '../limits.ts';
import { ZstdFrames } from './zstd-frames.ts';

type Decoder = Transform & Zlib;

function damaged(compression: Compression, reason: string): Fault {
  return refusal({
    code: 'corrupt_compression',
    message: `The ${compression} data is cut short or damaged (${reason}). Upload the whole file again.`,
  });
}

async function feed(decoder: Decoder, input: AsyncIterable<Uint8Array>, compression: Compression): Promise<void> {
  const frames = compression === 'zstd' ? new ZstdFrames() : undefined;
  let fed = 0;
  for await (const range of input) {
    for (const part of frames?.split(range) ?? [range]) {
      if (decoder.bytesWritten === fed) await new Promise((written) => decoder.write(part, written));
      if (decoder.destroyed) return;
      fed += part.length;
      // zlib stops without a word at zero padding, even when more data follows it.
      const unread = part.subarray(Math.max(0, part.length - (fed - decoder.bytesWritten)));
      if (unread.some((byte) => byte !== 0)) throw damaged(compression, 'other data follows its end');
    }
  }
  if (frames?.insideFrame) throw damaged(compression, 'unexpected end of file');
  await new Promise((ended) => decoder.end().on('close', ended));
}

/** Reads the decoder by hand, because its own iterator drops the output that it holds when an error comes. */
export async function* decompress(
  input: AsyncIterable<Uint8Array>,
  compression: Compression,
  limit: number,
): AsyncGenerator<Uint8Array> {
  const decoder = (compression === 'gzip' ? createGunzip : createZstdDecompress)({ chunkSize: MB });
  let outcome: { error: unknown } | 'done' | undefined;
  let wake = (): void => undefined;
  const settle = (result: typeof outcome): void => {
    outcome ??= result;
    wake();
  };
  decoder.on('readable', () => wake());
  decoder.on('error', (error) => settle({ error: damaged(compression, error.message) }));
  feed(decoder, input, compression).then(
    () => settle(decoder.errored ? { error: damaged(compression, decoder.errored.message) } : 'done'),
    (error: unknown) => settle({ error }),
  );
  try {
    for (let size = 0; ; ) {
      const piece: Buffer | null = decoder.read();
      if (piece !== null) {
        const room = limit - size;
        size += piece.length;
        yield piece.subarray(0, room);
        if (size > limit) throw fileTooLarge(limit, 'once decompressed');
      } else if (outcome === 'done') return;
      else if (outcome) throw outcome.error;
      else {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    }
  } finally {
    decoder.destroy();
  }
}
