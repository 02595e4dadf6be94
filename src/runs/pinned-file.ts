import { hash } from 'node:crypto';
import { Fault } from '../fault.ts';
import type { RangeDigest } from '../ledger/ranges.ts';
import type { Bytes } from '../rows/input.ts';
import type { FileSource, StoredFile } from '../sources/source.ts';

/** The source's reads, with outages waited out. */
export interface PatientSource {
  inspect(name: string): ReturnType<FileSource['inspect']>;
  read(file: StoredFile, offset: number, length: number): ReturnType<FileSource['read']>;
}

function digestOf(bytes: Uint8Array): string {
  return hash('sha256', bytes, 'buffer').toString('base64url', 0, 16);
}

/** Whether the file holds these bytes. `undefined` if it changed while they were compared. */
export async function holds(
  source: PatientSource,
  file: StoredFile,
  ranges: readonly RangeDigest[],
): Promise<boolean | undefined> {
  for (const { start, length, digest } of ranges) {
    const bytes = await source.read(file, start, length);
    if (!bytes) return undefined;
    if (digestOf(bytes) !== digest) return false;
  }
  return true;
}

export function fileGone(): Fault {
  return new Fault(
    'fail',
    'blob_gone',
    'The blob was deleted or renamed before it was read to the end. Upload it again and retry, or dismiss the run.',
  );
}

/**
 * One version of a file, as Bytes. When the ETag changes but every byte read so far is still there, reading goes on
 * under the new one: the result is then exactly that of loading the new version.
 */
export class PinnedFile implements Bytes {
  readonly size: number;
  /** Set when reading has failed because the file was overwritten. */
  successor: StoredFile | undefined;
  readonly #source: PatientSource;
  readonly #ranges: RangeDigest[];
  readonly #adopt: (file: StoredFile) => Promise<boolean>;
  #file: StoredFile;
  #savedRanges: number;
  #repinning: Promise<void> | undefined;

  /** `adopt` records that the run now loads another ETag, or refuses. */
  constructor(
    source: PatientSource,
    file: StoredFile,
    ranges: RangeDigest[],
    adopt: (file: StoredFile) => Promise<boolean>,
  ) {
    this.size = file.size;
    this.#source = source;
    this.#file = file;
    this.#ranges = ranges;
    this.#savedRanges = ranges.length;
    this.#adopt = adopt;
  }

  async read(offset: number, length: number): Promise<Uint8Array> {
    if (length === 0) return new Uint8Array();
    for (;;) {
      await this.#repinning;
      const file = this.#file;
      const bytes = await this.#source.read(file, offset, length);
      const digest = bytes && digestOf(bytes);
      // Bytes that arrive during a comparison would be missing from it.
      if (this.#repinning || file !== this.#file) continue;
      if (!bytes || !digest) {
        await this.repin();
        continue;
      }
      if (!this.#ranges.some((range) => range.start === offset && range.length === length)) {
        this.#ranges.push({ start: offset, length, digest });
      }
      return bytes;
    }
  }

  /** The ranges read since the last call. They must be stored before their rows are sent. */
  takeUnsavedRanges(): RangeDigest[] {
    const unsaved = this.#ranges.slice(this.#savedRanges);
    this.#savedRanges = this.#ranges.length;
    return unsaved;
  }

  /** Follows the file to its present ETag. Throws a `fail` Fault if it is gone, or was overwritten. */
  async repin(): Promise<void> {
    this.#repinning = this.#follow();
    await this.#repinning;
    this.#repinning = undefined;
  }

  async #follow(): Promise<void> {
    for (;;) {
      const present = await this.#source.inspect(this.#file.name);
      if (!present) throw fileGone();
      const isSame = present.size === this.size && (await holds(this.#source, present, this.#ranges));
      if (isSame === undefined) continue;
      if (isSame && (await this.#adopt(present))) {
        this.#file = present;
        return;
      }
      this.successor = present;
      throw new Fault('fail', OVERWRITTEN.code, OVERWRITTEN.message);
    }
  }
}

export const OVERWRITTEN = {
  code: 'blob_overwritten',
  message:
    'The blob was overwritten before it was read to the end. Its new version is loaded instead. Give each file a name of its own to keep every version.',
} as const;
