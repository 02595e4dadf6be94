import { brotliDecompressSync, gunzipSync, zstdDecompressSync } from 'node:zlib';
import type { CompressionCodec, Compressors, DataReader, Encoding, PageHeader, ParquetType } from 'hyparquet';
import { decompressPage } from 'hyparquet/src/datapage.js';
import { deltaBinaryUnpack, deltaByteArray, deltaLengthByteArray } from 'hyparquet/src/delta.js';
import { byteStreamSplit, readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';
import { readPlain } from 'hyparquet/src/plain.js';
import { compressors } from 'hyparquet-compressors';
import type { Value } from '../../rows/value.ts';
import { MB } from '../limits.ts';
import { unsupported } from './faults.ts';
import type { SchemaNode } from './schema.ts';
import type { Stored, ToValue } from './values.ts';

/** One data page. An entry is a value, or a null or empty list in its place. */
export interface Page {
  readonly entries: number;
  /** Empty when every level is 0. */
  readonly definitions: Uint8Array;
  readonly repetitions: Uint8Array;
  /** The next value that is not null. */
  readonly nextValue: () => Value;
}

/** Node's codecs are native, and stop at the size that the page declares. */
const CODECS: Compressors = {
  ...compressors,
  SNAPPY: unsnappy,
  GZIP: (input, size) => gunzipSync(input, sized(size)),
  ZSTD: (input, size) => zstdDecompressSync(input, sized(size)),
  BROTLI: (input, size) => brotliDecompressSync(input, sized(size)),
};

/** A page may hold millions of values, and each costs an object once it is decoded. */
const BATCH = 1024;

/** The WebAssembly codec is faster, but it copies the page and never gives its memory back. */
function unsnappy(input: Uint8Array, size: number): Uint8Array {
  return decompressPage(input, size, 'SNAPPY', size > 32 * MB ? undefined : compressors);
}

function sized(size: number): { maxOutputLength: number; chunkSize: number } {
  return { maxOutputLength: size, chunkSize: size + 64 };
}

function readerOf(bytes: Uint8Array): DataReader {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
}

function inflate(bytes: Uint8Array, size: number, codec: CompressionCodec): DataReader {
  if (codec !== 'UNCOMPRESSED' && !CODECS[codec]) {
    throw unsupported(`The Parquet file uses the codec ${codec}`, 'Export it with snappy, zstd or gzip.');
  }
  return readerOf(size === 0 ? new Uint8Array() : decompressPage(bytes, size, codec, CODECS));
}

function levelsOf(reader: DataReader, max: number, entries: number, length?: number): Uint8Array {
  const levels = new Uint8Array(max === 0 ? 0 : entries);
  if (max > 0) readRleBitPackedHybrid(reader, 32 - Math.clz32(max), levels, length);
  return levels;
}

function countOf(levels: Uint8Array, level: number): number {
  let count = 0;
  for (let index = 0; index < levels.length; index++) if (levels[index] === level) count++;
  return count;
}

/** How many entries have `level`; all of them, in a column that stores no such levels. */
export function entriesAt(levels: Uint8Array, level: number, entries: number): number {
  return levels.length === 0 ? entries : countOf(levels, level);
}

/** Decodes as many of the `left` values as is convenient: all of them, unless the encoding can stop and go on. */
function readValues(reader: DataReader, encoding: Encoding, { element }: SchemaNode, left: number): ArrayLike<Stored> {
  // hyparquet's own INT96 loses the day when the nanoseconds are negative.
  const [type = 'BYTE_ARRAY', width]: [ParquetType | undefined, number | undefined] =
    element.type === 'INT96' ? ['FIXED_LEN_BYTE_ARRAY', 12] : [element.type, element.type_length];
  const filled = <T extends Uint8Array | Int32Array | BigInt64Array | Uint8Array[]>(
    output: T,
    fill: (output: T) => void,
  ): T => {
    fill(output);
    return output;
  };
  switch (encoding) {
    case 'PLAIN':
      return readPlain(reader, type, Math.min(left, BATCH), width);
    case 'RLE':
      return levelsOf(reader, 1, left);
    case 'BYTE_STREAM_SPLIT':
      return byteStreamSplit(reader, left, type, width);
    case 'DELTA_BINARY_PACKED':
      return filled(type === 'INT32' ? new Int32Array(left) : new BigInt64Array(left), (output) =>
        deltaBinaryUnpack(reader, left, output),
      );
    case 'DELTA_LENGTH_BYTE_ARRAY':
      return filled(new Array<Uint8Array>(left), (output) => deltaLengthByteArray(reader, left, output));
    case 'DELTA_BYTE_ARRAY':
      return filled(new Array<Uint8Array>(left), (output) => deltaByteArray(reader, left, output));
    default:
      throw unsupported(`The Parquet file uses the encoding ${encoding}`, "Export it with the writer's defaults.");
  }
}

function storedValues(
  reader: DataReader,
  encoding: Encoding,
  leaf: SchemaNode,
  count: number,
  convert: ToValue,
): () => Value {
  let batch: ArrayLike<Stored> = [];
  let index = 0;
  let left = count;
  return (): Value => {
    if (index === batch.length) {
      batch = readValues(reader, encoding, leaf, left);
      left -= batch.length;
      index = 0;
      if (encoding === 'PLAIN' && reader.offset > reader.view.byteLength)
        throw new RangeError('Values overrun the page');
    }
    const stored = batch[index++];
    if (stored === undefined) throw new RangeError('The page has too few values');
    return convert(stored);
  };
}

function dictionaryValues(reader: DataReader, count: number, dictionary: readonly Value[]): () => Value {
  const keys = new Uint32Array(count);
  const width = count === 0 ? 0 : reader.view.getUint8(reader.offset++);
  if (width > 0) readRleBitPackedHybrid(reader, width, keys, reader.view.byteLength - reader.offset);
  let index = 0;
  return (): Value => {
    const key = keys[index++] ?? dictionary.length;
    if (key >= dictionary.length) throw new RangeError('The key is not in the dictionary');
    return dictionary[key];
  };
}

/** What a page needs from its column chunk. */
interface PageContext {
  readonly leaf: SchemaNode;
  readonly convert: ToValue;
  readonly codec: CompressionCodec;
  readonly dictionary: readonly Value[];
}

export function decodeDictionary(body: Uint8Array, header: PageHeader, { leaf, convert, codec }: PageContext): Value[] {
  const length = header.dictionary_page_header?.num_values ?? 0;
  const reader = inflate(body, header.uncompressed_page_size, codec);
  return Array.from({ length }, storedValues(reader, 'PLAIN', leaf, length, convert));
}

/** Version 1 compresses the levels with the values. Version 2 puts them in front, and states their length. */
export function decodePage(
  body: Uint8Array,
  header: PageHeader,
  { leaf, convert, codec, dictionary }: PageContext,
): Page {
  const v2 = header.data_page_header_v2;
  const { num_values: entries, encoding } = v2 ?? header.data_page_header ?? { num_values: 0, encoding: 'PLAIN' };
  const { definition_level_encoding: levelEncoding = 'RLE' } = header.data_page_header ?? {};
  if (leaf.definition > 0 && levelEncoding !== 'RLE') {
    throw unsupported(`The Parquet file uses the level encoding ${levelEncoding}`, 'Export it with a current writer.');
  }
  const levelBytes = v2 ? v2.repetition_levels_byte_length + v2.definition_levels_byte_length : 0;
  const valueCodec = v2?.is_compressed === false ? 'UNCOMPRESSED' : codec;
  const values = inflate(body.subarray(levelBytes), header.uncompressed_page_size - levelBytes, valueCodec);
  const repetitions = levelsOf(
    v2 ? readerOf(body) : values,
    leaf.repetition,
    entries,
    v2?.repetition_levels_byte_length,
  );
  const definitionReader = v2 ? readerOf(body.subarray(v2.repetition_levels_byte_length)) : values;
  const definitions = levelsOf(definitionReader, leaf.definition, entries, v2?.definition_levels_byte_length);

  const count = entriesAt(definitions, leaf.definition, entries);
  const nextValue = encoding.endsWith('_DICTIONARY')
    ? dictionaryValues(values, count, dictionary)
    : storedValues(values, encoding, leaf, count, convert);
  return { entries, definitions, repetitions, nextValue };
}
