import { Fault } from '../../../fault.ts';
import { printable } from '../../../printable.ts';
import { columnKey } from '../../../rows/value.ts';

export const MOST_NAME_BYTES = 63;
export const CHECKPOINT_TABLE = '_headgate_runs';

/** What Headgate adds to each row, with its type. */
export const SYSTEM_COLUMNS = {
  _file: 'text',
  _line: 'bigint',
  _modified: 'timestamp with time zone',
  _run: 'text',
  _synced_at: 'timestamp with time zone',
} as const;
export type SystemColumn = keyof typeof SYSTEM_COLUMNS;
export const SYSTEM_NAMES = Object.keys(SYSTEM_COLUMNS) as SystemColumn[];

/** PostgreSQL gives every table these. */
const HIDDEN_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

/** The name as PostgreSQL would keep it: whole characters, up to its limit. */
export function cutName(name: string): string {
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(MOST_NAME_BYTES)).read);
}

export function shown(name: string): string {
  return `"${printable(name)}"`;
}

export function badName(code: string, cause: string): Fault {
  return new Fault('fail', code, `${cause} Under \`fields\`, rename the column with \`as\`, or drop it.`);
}

/** An email address, a date with a time, a UUID or a JSON object. A number or a date can well name a column. */
const DATA =
  /^(?:[^\s@]+@[^\s@]+\.[a-z]{2,}$|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$|\{\s*")/i;

/** The refusal quotes no cell, because it goes out in notices. */
export function requireHeader(names: readonly string[]): void {
  if (!names.some((name) => DATA.test(name))) return;
  throw new Fault(
    'fail',
    'missing_header',
    'The first row holds data, not column names. Set `csv.header: false` and `csv.columns`. If it is the header, rename such columns under `fields`.',
  );
}

export function requireUsableName(name: string): void {
  if (Object.hasOwn(SYSTEM_COLUMNS, columnKey(name)) || HIDDEN_COLUMNS.includes(name)) {
    throw badName('reserved_column', `The input has a column ${shown(name)}, which is the name of a system column.`);
  }
  if (name.includes('\0') || !name.isWellFormed()) {
    throw badName('invalid_column_name', `The name ${shown(name)} has a character that PostgreSQL cannot store.`);
  }
}
