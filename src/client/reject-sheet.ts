import { open } from 'node:fs/promises';
import { Fault, UsageError } from '../fault.ts';
import { parseJsonObject } from '../formats/json/object.ts';
import { openFile } from '../formats/open.ts';
import { formatSettings } from '../formats/settings.ts';
import type { RejectKey, StoredReject } from '../ledger/rejects.ts';
import { bytesOfFile } from '../rows/bytes.ts';
import { type Coerced, isUnconverted, toBoolean, toJson, toNumber } from '../rows/coerce.ts';
import { type Row, START } from '../rows/input.ts';
import { columnKey, textOf, type Value } from '../rows/value.ts';
import { BYTE_ORDER_MARK, csvLine, guard, unguard } from './spreadsheet.ts';

type Cells = Pick<Row, 'columns' | 'cells'>;

/** A line of a sheet that a user has mended: which reject it was, and its data cells as text. */
interface SheetRow extends RejectKey {
  readonly texts: ReadonlyMap<string, string>;
}

const OWN_COLUMNS = [
  'headgate_run',
  'headgate_row',
  'headgate_file',
  'headgate_code',
  'headgate_message',
  'headgate_raw',
];
const SHEET_FORMAT = formatSettings.parse({ format: 'csv', csv: { escape: 'double-quote', nullText: false } });

function isOwn(column: string): boolean {
  return OWN_COLUMNS.includes(columnKey(column));
}

/** A data column may have no name, or the name of one of the sheet's own. */
function headingOf(column: string): string {
  return column === '' || isOwn(column) ? `'${column}` : guard(column);
}

function cellsOf({ cells }: Pick<StoredReject, 'cells'>): Cells {
  return cells === null ? { columns: [], cells: [] } : parseJsonObject(cells);
}

/** Rejects as CSV that a spreadsheet can open, save and hand back unchanged. It reads them twice, first for the columns. */
export async function* writeSheet(rejects: () => AsyncIterable<StoredReject>): AsyncGenerator<string> {
  const names = new Map<string, string>();
  for await (const reject of rejects()) {
    for (const column of cellsOf(reject).columns)
      if (!names.has(columnKey(column))) names.set(columnKey(column), column);
  }
  yield BYTE_ORDER_MARK + csvLine([...OWN_COLUMNS, ...names.values().map(headingOf)]);
  for await (const reject of rejects()) {
    const { columns, cells } = cellsOf(reject);
    const byKey = new Map(columns.map((column, index) => [columnKey(column), textOf(cells[index])]));
    const own = [
      reject.run,
      String(reject.row),
      reject.file,
      reject.code,
      reject.message,
      reject.cells === null ? reject.raw : '',
    ];
    yield csvLine([...own, ...names.keys().map((key) => byKey.get(key) ?? '')].map(guard));
  }
}

function sheetRow(path: string, { number, columns, cells }: Row): SheetRow {
  const texts = columns.map((column, index): [string, string] => [column, unguard(textOf(cells[index]))]);
  const [run, row] = OWN_COLUMNS.map((own) => texts.find(([column]) => columnKey(column) === own)?.[1]);
  if (!run || !/^\d+$/.test(row ?? '')) {
    throw new UsageError(
      `${path}: row ${number} needs headgate_run and headgate_row as \`headgate rejects --csv\` wrote them.`,
    );
  }
  return {
    run,
    row: Number(row),
    texts: new Map(texts.filter(([column]) => !isOwn(column)).map(([column, text]) => [unguard(column), text])),
  };
}

export async function* readSheet(path: string): AsyncGenerator<SheetRow> {
  await using file = await open(path).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UsageError(`${path} cannot be read (${code}).`);
  });
  try {
    const input = await openFile(await bytesOfFile(file), path, SHEET_FORMAT, isOwn);
    for await (const { rows, broken } of input.chunks(START, { chunkRows: 1000, wants: () => true })) {
      if (broken[0]) throw new UsageError(`${path}: row ${broken[0].number}: ${broken[0].problem.message}`);
      for (const row of rows) yield sheetRow(path, row);
    }
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    // The reader's own remedy is a setting of the sync, which does not apply to a sheet.
    const cause = error.code === 'invalid_encoding' ? 'It is not UTF-8. Save it as "CSV UTF-8".' : error.message;
    throw new UsageError(`${path}: ${cause}`);
  }
}

/** A sheet holds only text, so an edited cell takes the type that it had, where it can. */
function retyped(text: string, stored: Value): Value {
  let typed: Coerced = text;
  if (typeof stored === 'boolean') typed = toBoolean(text);
  else if (typeof stored === 'object' && stored?.kind === 'number') typed = toNumber(text);
  else if (typeof stored === 'object' && stored?.kind === 'json') typed = toJson(text);
  return text === '' || isUnconverted(typed) ? text : typed;
}

/** The reject's cells with the user's edits. A cell that was not edited comes back exactly, null and absent included. */
export function mended(reject: Pick<StoredReject, 'cells'>, { texts }: SheetRow): Cells {
  const stored = cellsOf(reject);
  const byKey = new Map(
    stored.columns.map((column, index) => [columnKey(column), { column, value: stored.cells[index] }]),
  );
  const members = [...texts].map(([column, text]): [string, Value] => {
    const was = byKey.get(columnKey(column));
    return [was?.column ?? column, text === textOf(was?.value).toWellFormed() ? was?.value : retyped(text, was?.value)];
  });
  return { columns: members.map(([column]) => column), cells: members.map(([, value]) => value) };
}
