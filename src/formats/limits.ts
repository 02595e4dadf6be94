import { Fault, type Problem } from '../fault.ts';

export const MB = 2 ** 20;
export const MAX_ROW_BYTES = 16 * MB;
export const MAX_COLUMNS = 10_000;
export const MAX_DEPTH = 100;
/** A chunk ends once its rows hold this much. It is small, so that its cells stay in the cache and die young. */
export const CHUNK_SIZE = 32 * 1024;

export const TOO_MANY_COLUMNS: Problem = {
  code: 'too_many_columns',
  message: `There are more than ${MAX_COLUMNS} columns, which is the limit. Export only the columns that you need.`,
};

export const TOO_DEEP: Problem = {
  code: 'too_deep',
  message: `Values are nested more than ${MAX_DEPTH} levels deep, which is the limit. Flatten them in the export.`,
};

/** Ends the file. */
export function refusal({ code, message }: Problem): Fault {
  return new Fault('fail', code, message);
}

export function fileTooLarge(limit: number, state: 'as stored' | 'once decompressed'): Fault {
  const size = limit % MB === 0 ? `${limit / MB} MB` : `${limit} bytes`;
  return refusal({
    code: 'file_too_large',
    message: `The file is larger than ${size} ${state}. Split it, or raise \`maxFileSize\` in the sync's \`from\`.`,
  });
}

export function rowTooLarge(row: number): Fault {
  return refusal({
    code: 'row_too_large',
    message: `Row ${row} is larger than ${MAX_ROW_BYTES / MB} MB, which is the limit. Shorten it, or split it into rows.`,
  });
}
