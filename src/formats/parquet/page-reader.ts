import { crc32 } from 'node:zlib';
import type { CompressionCodec, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import type { Value } from '../../rows/value.ts';
import { MB, refusal } from '../limits.ts';
import { corrupt, decoding } from './faults.ts';
import type { ColumnBytes, Extent } from './fetch-plan.ts';
import { decodeDictionary, decodePage, type Page } from './page.ts';
import { convertOf, type SchemaNode } from './schema.ts';
import type { ToValue } from './values.ts';

/** One leaf's share of one row group. */
export interface ColumnChunk extends Extent {
  readonly codec: CompressionCodec;
  readonly entries: number;
}

const MAX_PAGE_MEMORY = 512 * MB;
const MAX_HEADER_BYTES = 64 * MB;
/** Roughly what a decoded value costs when it is an object of its own, and when it is a number in an array. */
const OBJECT_BYTES = 100;
const ENTRY_BYTES = 6;

/** What the current pages of all columns take together. A page is the least that can be decompressed. */
export class PageMemory {
  #held = 0;

  exchange(released: number, taken: number): number {
    this.#held += taken - released;
    if (this.#held <= MAX_PAGE_MEMORY) return taken;
    throw refusal({
      code: 'parquet_pages_too_large',
      message: `One page of each column needs more than ${MAX_PAGE_MEMORY / MB} MB together, which is the limit. Export the file with smaller row groups (100,000 rows is usual) or fewer columns.`,
    });
  }
}

/** Reads one leaf's pages, chunk after chunk. */
export class PageReader {
  /** How many entries of the current chunk are not yet read. */
  entriesLeft = 0;
  readonly #leaf: SchemaNode;
  readonly #convert: ToValue;
  readonly #bytes: ColumnBytes;
  readonly #memory: PageMemory;
  readonly #part: string;
  #bytesLeft = 0;
  #codec: CompressionCodec = 'UNCOMPRESSED';
  #dictionary: readonly Value[] = [];
  #dictionaryMemory = 0;
  #pageMemory = 0;

  constructor(leaf: SchemaNode, bytes: ColumnBytes, memory: PageMemory) {
    this.#leaf = leaf;
    this.#convert = convertOf(leaf);
    this.#bytes = bytes;
    this.#memory = memory;
    this.#part = `a page of column ${JSON.stringify(leaf.column)}`;
  }

  async begin(chunk: ColumnChunk): Promise<void> {
    await this.#bytes.skip(this.#bytesLeft);
    this.#bytesLeft = chunk.end - chunk.start;
    this.entriesLeft = chunk.entries;
    this.#codec = chunk.codec;
    this.#dictionary = [];
    this.#dictionaryMemory = this.#memory.exchange(this.#dictionaryMemory, 0);
  }

  /** The next data page; or only the number of its entries, unread, if that is at most `unwanted`. */
  async next(unwanted: number): Promise<Page | number> {
    for (;;) {
      const header = await this.#header();
      const context = { leaf: this.#leaf, convert: this.#convert, codec: this.#codec, dictionary: this.#dictionary };
      const size = Math.max(header.uncompressed_page_size, header.compressed_page_size);
      if (header.dictionary_page_header) {
        const cost = size + header.dictionary_page_header.num_values * OBJECT_BYTES;
        this.#dictionaryMemory = this.#memory.exchange(this.#dictionaryMemory, cost);
        const body = await this.#body(header);
        this.#dictionary = decoding(this.#part, () => decodeDictionary(body, header, context));
        continue;
      }
      const { num_values: entries = 0, encoding = '' } = header.data_page_header_v2 ?? header.data_page_header ?? {};
      if (entries > this.entriesLeft) throw corrupt(this.#part);
      this.entriesLeft -= entries;
      if (entries <= unwanted) {
        await this.#advance(header.compressed_page_size);
        return entries;
      }
      const cost = size + entries * (encoding.endsWith('_BYTE_ARRAY') ? OBJECT_BYTES : ENTRY_BYTES);
      this.#pageMemory = this.#memory.exchange(this.#pageMemory, cost);
      const body = await this.#body(header);
      return decoding(this.#part, () => decodePage(body, header, context));
    }
  }

  /** A header does not state its length, and statistics can make it long, so it is tried on more and more bytes. */
  async #header(): Promise<PageHeader> {
    for (let length = 1; length <= Math.min(this.#bytesLeft, MAX_HEADER_BYTES); ) {
      const bytes = (await this.#bytes.peek(length)).subarray(0, this.#bytesLeft);
      const parsed = tryHeader(bytes);
      if (parsed) {
        await this.#advance(parsed.length);
        if (isSane(parsed.header) && parsed.header.compressed_page_size <= this.#bytesLeft) return parsed.header;
        break;
      }
      if (bytes.length < length) break;
      length = bytes.length + 1;
    }
    throw corrupt(this.#part);
  }

  async #body({ compressed_page_size: size, crc }: PageHeader): Promise<Uint8Array> {
    const body = (await this.#bytes.peek(size)).subarray(0, size);
    if (crc !== undefined && crc32(body) !== crc >>> 0) throw corrupt(this.#part);
    await this.#advance(size);
    return body;
  }

  #advance(length: number): Promise<void> {
    this.#bytesLeft -= length;
    return this.#bytes.skip(length);
  }
}

function isSane(header: PageHeader): boolean {
  const { num_values } = header.dictionary_page_header ?? header.data_page_header_v2 ?? header.data_page_header ?? {};
  const counts = [header.compressed_page_size, header.uncompressed_page_size, num_values ?? 0];
  return counts.every((count) => Number.isInteger(count) && count >= 0) && Number.isInteger(header.crc ?? 0);
}

function tryHeader(bytes: Uint8Array): { header: PageHeader; length: number } | undefined {
  const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
  try {
    const header = parquetHeader(reader);
    return { header, length: reader.offset };
  } catch {
    return undefined;
  }
}
