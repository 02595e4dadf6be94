import type { Fault } from '../fault.ts';
import { refusal } from './limits.ts';
import type { FormatSettings } from './settings.ts';

type Format = 'csv' | 'json' | 'parquet';
export type Compression = 'gzip' | 'zstd';

/** Enough for every signature below; tar's lies furthest in. */
export const SIGNATURE_BYTES = 512;

interface Foreign {
  readonly name: string;
  readonly extensions: readonly string[];
  /** Matches the first bytes in hexadecimal. One that spells a word goes on to a byte that text would not have. */
  readonly signature?: RegExp;
  readonly remedy: string;
}

const SAVE = 'Save each sheet as "CSV UTF-8".';
const EXPORT = 'Export the data as CSV, JSON Lines or Parquet.';
const UNPACK = 'Upload the files in it one by one: plain, or compressed with gzip or zstd.';
const REPACK = 'Upload it plain, or compressed with gzip or zstd.';

const FOREIGN: readonly Foreign[] = [
  {
    name: 'an Excel workbook (xlsx)',
    extensions: ['xlsx', 'xlsm', 'xlsb'],
    signature: /^504b0304.{52}(5b436f6e74656e745f5479706573|786c2f|5f72656c732f|646f6350726f70732f)/,
    remedy: SAVE,
  },
  { name: 'an Excel workbook (xls)', extensions: ['xls'], signature: /^d0cf11e0/, remedy: SAVE },
  { name: 'a spreadsheet (ods or numbers)', extensions: ['ods', 'numbers'], remedy: SAVE },
  { name: 'a zip archive', extensions: ['zip'], signature: /^504b(0304|0506)/, remedy: UNPACK },
  { name: 'a tar archive', extensions: ['tar', 'tgz'], signature: /^.{514}7573746172(00|202000)/, remedy: UNPACK },
  { name: 'a 7z archive', extensions: ['7z'], signature: /^377abcaf/, remedy: UNPACK },
  { name: 'a rar archive', extensions: ['rar'], signature: /^526172211a/, remedy: UNPACK },
  { name: 'an Avro file', extensions: ['avro'], signature: /^4f626a01/, remedy: EXPORT },
  { name: 'an ORC file', extensions: ['orc'], signature: /^4f5243(..){0,12}0[0-8]/, remedy: EXPORT },
  { name: 'an Arrow file', extensions: ['arrow', 'feather'], signature: /^4152524f573100/, remedy: EXPORT },
  { name: 'a SQLite database', extensions: ['sqlite'], signature: /^53514c69746520666f726d6174203300/, remedy: EXPORT },
  { name: 'an XML document', extensions: ['xml'], signature: /^(efbbbf)?3c3f786d6c/, remedy: EXPORT },
  { name: 'an HTML page', extensions: ['html'], signature: /^3c(21444f43|21646f63|68746d6c)/, remedy: EXPORT },
  { name: 'a PDF document', extensions: ['pdf'], signature: /^255044462d/, remedy: EXPORT },
  { name: 'compressed with bzip2 (bz2)', extensions: ['bz2'], signature: /^425a683.314159/, remedy: REPACK },
  { name: 'compressed with xz', extensions: ['xz'], signature: /^fd377a585a/, remedy: REPACK },
  { name: 'compressed with snappy', extensions: ['snappy', 'sz'], signature: /^ff060000734e61/, remedy: REPACK },
  { name: 'compressed with lz4', extensions: ['lz4'], signature: /^04224d18/, remedy: REPACK },
  { name: 'compressed with Brotli', extensions: ['br'], remedy: REPACK },
  { name: 'compressed with deflate', extensions: ['deflate', 'raw_deflate'], signature: /^789c/, remedy: REPACK },
  { name: 'encrypted with PGP', extensions: ['pgp', 'gpg'], remedy: 'Decrypt it before you upload it.' },
  { name: 'encrypted Parquet', extensions: [], signature: /^50415245(..){0,3}00/, remedy: 'Export it unencrypted.' },
];

const BY_EXTENSION = new Map<string, Format>([
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['psv', 'csv'],
  ['json', 'json'],
  ['jsonl', 'json'],
  ['ndjson', 'json'],
  ['parquet', 'parquet'],
  ['parq', 'parquet'],
]);

function hexOf(head: Uint8Array): string {
  return Buffer.from(head.subarray(0, SIGNATURE_BYTES)).toString('hex');
}

function unsupported(name: string, remedy: string): Fault {
  return refusal({
    code: 'unsupported_format',
    message: `The file is ${name}, which Headgate does not read. ${remedy}`,
  });
}

/** In lower case, and without the ending that compression adds. */
export function extensionOf(name: string): string {
  const plain = name.toLowerCase().replace(/\.(gz|gzip|zst|zstd)$/, '');
  return /\.(\w+)$/.exec(plain)?.[1] ?? '';
}

/** By the bytes alone: clients and proxies add and remove compression without renaming the file. */
export function compressionOf(head: Uint8Array): Compression | undefined {
  const hex = hexOf(head);
  if (hex.startsWith('1f8b')) return 'gzip';
  return /^(28b52ffd|5.2a4d18)/.test(hex) ? 'zstd' : undefined;
}

/** Undefined for text that could be CSV or JSON. `head` is the start of the content, after decompression. */
export function formatOf(
  head: Uint8Array,
  name: string,
  setting: FormatSettings['format'],
  compression: Compression | undefined,
): Format | undefined {
  const hex = hexOf(head);
  const extension = setting ?? extensionOf(name);
  const isParquet = /^50415231(..){0,3}(15|00)/.test(hex);
  const foreign =
    FOREIGN.find(({ extensions }) => !isParquet && extensions.includes(extension)) ??
    FOREIGN.find(({ signature }) => signature?.test(hex));
  if (foreign) throw unsupported(foreign.name, foreign.remedy);
  if (compressionOf(head)) throw unsupported('compressed twice', 'Compress it once.');

  const format = isParquet && setting === undefined ? 'parquet' : BY_EXTENSION.get(extension);
  if (isParquet !== (format === 'parquet')) throw formatMismatch(isParquet ? 'Parquet' : 'not Parquet');
  if (isParquet && compression) {
    throw unsupported(`Parquet inside ${compression}`, 'Upload the Parquet file itself: it is compressed within.');
  }
  return format;
}

export function formatMismatch(content: string): Fault {
  return refusal({
    code: 'format_mismatch',
    message: `The content is ${content}, against what the file's name or \`format\` says. Rename the file, or set \`format\` in the sync's \`from\`.`,
  });
}
