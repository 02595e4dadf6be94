import { z } from 'zod';

const UNITS: Record<string, number> = { B: 1, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, TB: 2 ** 40 };
const SIZE_HELP = 'Give a number of bytes, or a size such as 500MB or 20GB';

function bytesOf(size: string | number): number {
  if (typeof size === 'number') return size;
  const [, amount, unit = 'B'] = /^(\d+(?:\.\d+)?) ?([KMGT]?B)?$/.exec(size.toUpperCase()) ?? [];
  return Math.floor(Number(amount) * Number(UNITS[unit]));
}

function isEncoding(label: string): boolean {
  try {
    // Text is decoded in separate pieces, which an encoding with shift states does not allow.
    return new TextDecoder(label).encoding !== 'iso-2022-jp';
  } catch {
    return false;
  }
}

const csv = z
  .strictObject({
    delimiter: z
      .string()
      .overwrite((text: string): string => (text === '\\t' || text === 'tab' ? '\t' : text))
      .regex(/^[^"\\\r\n\0\ud800-\udfff]$/, 'Give one character, such as ";", or tab')
      .optional(),
    header: z.union([z.boolean(), z.int().min(1)], 'Give true, false or the line that holds the header').optional(),
    columns: z.array(z.string().trim().min(1)).min(1).optional(),
    escape: z.enum(['double-quote', 'backslash', 'backslash-unquoted']).optional(),
    nullText: z.union([z.string(), z.literal(false)], 'Give the text that stands for null, or false').optional(),
  })
  .refine(({ header, columns }): boolean => (header === false) === (columns !== undefined), {
    path: ['columns'],
    error: 'csv.columns and `csv.header: false` go together: a file without a header needs its column names',
  });

/** The keys of a sync's `from` that say how its files are read. */
export const formatSettings = z.strictObject({
  format: z.enum(['csv', 'json', 'jsonl', 'parquet']).optional(),
  encoding: z.string().refine(isEncoding, 'Give an encoding such as utf-8, windows-1252 or utf-16le').optional(),
  csv: csv.optional(),
  maxFileSize: z
    .union([z.number(), z.string()], SIZE_HELP)
    .transform(bytesOf)
    .pipe(z.number(SIZE_HELP).min(1, SIZE_HELP))
    .default(10 * 2 ** 30),
});

export type FormatSettings = z.output<typeof formatSettings>;
export type CsvSettings = z.output<typeof csv>;
