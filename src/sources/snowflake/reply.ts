import { z } from 'zod';
import { Fault } from '../../fault.ts';

const column = z.object({
  name: z.string(),
  type: z.string().toLowerCase(),
  precision: z.number().nullish(),
  scale: z.number().nullish(),
});

const metadata = z.object({
  numRows: z.int(),
  rowType: z.array(column),
  partitionInfo: z.array(z.object({ rowCount: z.int() })).default([]),
});

const body = z.object({
  code: z.string().catch(''),
  message: z.string().catch(''),
  sqlState: z.string().catch(''),
  statementHandle: z.string().catch(''),
  resultSetMetaData: metadata.optional().catch(undefined),
  // Cells are checked as they are decoded.
  data: z.custom<unknown[]>(Array.isArray).optional().catch(undefined),
});

export type ResultColumn = z.output<typeof column>;

/** What the body lacks is empty. */
export type ApiReply = z.output<typeof body> & { readonly status: number };

/** What a finished statement's rows look like, and where they are. */
export interface ResultLayout {
  readonly handle: string;
  readonly columns: readonly ResultColumn[];
  /** The number of rows in each partition. */
  readonly partitions: readonly number[];
  readonly rows: number;
}

const TOO_LARGE = '391908';

export function parseReply(status: number, text: string): ApiReply {
  try {
    return { ...body.parse(JSON.parse(text)), status };
  } catch {
    return { ...body.parse({}), status };
  }
}

function incomplete(what: string): Fault {
  return new Fault(
    'wait',
    'snowflake_incomplete',
    `Snowflake's reply is incomplete: ${what}. If this lasts, check the source's url, and any proxy on the way.`,
  );
}

export function resultLayoutOf(handle: string, { code, resultSetMetaData }: ApiReply): ResultLayout {
  if (code === TOO_LARGE) {
    throw new Fault(
      'wait',
      'snowflake_result_too_large',
      'The result is too large for Snowflake to return whole. Select fewer rows or columns, or backfill shorter periods.',
    );
  }
  if (!resultSetMetaData) throw incomplete('it does not describe a result');
  const { numRows: rows, rowType: columns, partitionInfo } = resultSetMetaData;
  const partitions = partitionInfo.map(({ rowCount }) => rowCount);
  const listed = partitions.reduce((sum, count) => sum + count, 0);
  if (listed !== rows) throw incomplete(`its partitions hold ${listed} of ${rows} rows`);
  return { handle, columns, partitions, rows };
}

export function rowsOf({ partitions, columns }: ResultLayout, index: number, { data }: ApiReply): unknown[][] {
  const expected = partitions[index] ?? 0;
  if (data?.length !== expected) throw incomplete(`partition ${index} has ${data?.length ?? 0} of ${expected} rows`);
  if (data.every((row): row is unknown[] => Array.isArray(row) && row.length === columns.length)) return data;
  throw incomplete(`a row of partition ${index} does not have ${columns.length} cells`);
}
