import { stringify } from 'csv-stringify/sync';

/** Without it Excel reads UTF-8 as the system's code page. */
export const BYTE_ORDER_MARK = '\ufeff';

// A spreadsheet runs these as formulas, or rewrites them as numbers, dates or booleans.
const AT_RISK =
  /^(?:[\s=+\-@＝＋－＠'.\d($€£]|(?:true|false)$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ /-]?\d)/i;
const SAFE_INTEGER = /^(?:0|[1-9]\d{0,10})$/;
const FORMULA = /^[\s=+\-@＝＋－＠]/;

/** For a cell that must come back unchanged. */
export function guard(text: string): string {
  return AT_RISK.test(text) && !SAFE_INTEGER.test(text) ? `'${text}` : text;
}

export function unguard(text: string): string {
  return text.startsWith("'") ? text.slice(1) : text;
}

/** For a cell that is only read. */
export function defuse(text: string): string {
  return FORMULA.test(text) ? `'${text}` : text;
}

export function csvLine(cells: readonly string[]): string {
  return stringify([cells as string[]], { record_delimiter: 'windows', quoted_match: /[\r\n;\t]/ });
}
