/** Asks to pass over `skip` bytes, then for a little-endian number of `read` bytes. */
interface Step {
  readonly skip: number;
  readonly read: number;
}

const MAGIC = 0xfd2fb528;
const RLE_BLOCK = 1;

/** Walks the headers of one frame: https://www.rfc-editor.org/rfc/rfc8878#section-3.1 */
function* frame(): Generator<Step, void, number> {
  if ((yield { skip: 0, read: 4 }) !== MAGIC) {
    // A skippable frame. Anything else is refused by the decoder.
    yield { skip: yield { skip: 0, read: 4 }, read: 0 };
    return;
  }
  const descriptor = yield { skip: 0, read: 1 };
  const singleSegment = (descriptor >> 5) & 1;
  const dictionaryBytes = (1 << (descriptor & 3)) >> 1;
  const sizeBytes = descriptor >> 6 === 0 ? singleSegment : 1 << (descriptor >> 6);
  let skip = 1 - singleSegment + dictionaryBytes + sizeBytes;
  for (let last = false; !last; ) {
    const block = yield { skip, read: 3 };
    last = (block & 1) === 1;
    skip = ((block >> 1) & 3) === RLE_BLOCK ? 1 : block >> 3;
  }
  const checksumBytes = descriptor & 4;
  yield { skip: skip + checksumBytes, read: 0 };
}

/**
 * Finds where zstd frames end. Node's decoder needs the help: it drops whatever follows a frame within one write,
 * and takes a stream that stops inside a frame for a whole one.
 */
export class ZstdFrames {
  #walk: Generator<Step, void, number> | undefined;
  #skip = 0;
  #read = 0;
  #digits: number[] = [];

  get insideFrame(): boolean {
    return this.#walk !== undefined;
  }

  /** The stream's next bytes, cut at the end of each frame. */
  *split(bytes: Uint8Array): Generator<Uint8Array> {
    for (let start = 0; start < bytes.length; ) {
      const end = this.#walkFrame(bytes, start);
      yield bytes.subarray(start, end);
      start = end;
    }
  }

  #walkFrame(bytes: Uint8Array, start: number): number {
    this.#walk ??= frame();
    for (let at = start; ; ) {
      const skipped = Math.min(this.#skip, bytes.length - at);
      this.#skip -= skipped;
      at += skipped;
      while (this.#digits.length < this.#read && at < bytes.length) this.#digits.push(bytes[at++] ?? 0);
      if (this.#skip > 0 || this.#digits.length < this.#read) return at;

      const step = this.#walk.next(this.#digits.reduceRight((sum, digit) => sum * 256 + digit, 0));
      this.#digits = [];
      this.#skip = step.value?.skip ?? 0;
      this.#read = step.value?.read ?? 0;
      if (step.done) {
        this.#walk = undefined;
        return at;
      }
    }
  }
}
