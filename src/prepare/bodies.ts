/** A record's body, in UTF-8. Most are a part of their chunk's bytes. */
export interface Body {
  readonly bytes: Buffer;
  readonly start: number;
  readonly size: number;
}

/** Bodies one after another, with a spare byte after each, where a request needs a separator. */
export interface Bodies {
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** One more than there are bodies. */
  readonly starts: Int32Array<ArrayBuffer>;
}

/** `bytes` is the memory of the bodies, as a Buffer. */
export function bodyAt({ starts }: Bodies, bytes: Buffer, index: number): Body {
  const start = starts[index] as number;
  return { bytes, start, size: (starts[index + 1] as number) - start - 1 };
}

export function bodyOf(text: string): Body {
  const bytes = Buffer.from(text);
  return { bytes, start: 0, size: bytes.length };
}

export function textOfBody({ bytes, start, size }: Body): string {
  return bytes.toString('utf8', start, start + size);
}

/** A copy, which a socket may hold for longer than the chunk lasts. `separator` is one ASCII character. */
export function joinBodies(head: string, bodies: readonly Body[], separator: string, tail: string): Buffer {
  const size = bodies.reduce((sum, body) => sum + body.size, Math.max(0, bodies.length - 1));
  const joined = Buffer.allocUnsafe(Buffer.byteLength(head) + size + Buffer.byteLength(tail));
  const first = joined.write(head);
  for (let index = 0, at = first; index < bodies.length; ) {
    const { bytes, start } = bodies[index] as Body;
    let end = start;
    for (let body = bodies[index]; body?.bytes === bytes && body.start === end; body = bodies[++index])
      end += body.size + 1;
    bytes.copy(joined, at, start, end - 1);
    at += end - start;
  }
  const code = separator.charCodeAt(0);
  for (let index = 0, at = first; index < bodies.length - 1; index++) {
    at += (bodies[index] as Body).size;
    joined[at++] = code;
  }
  joined.write(tail, first + size);
  return joined;
}
