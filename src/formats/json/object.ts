import type { Row } from '../../rows/input.ts';
import type { Value } from '../../rows/value.ts';
import { KeySets } from './key-sets.ts';
import { JsonScanner } from './scanner.ts';

const scanner = new JsonScanner();
const keySets = new KeySets();

function scanWhole(text: string): boolean {
  return scanner.scan(text, 0) && !/[^ \t\r\n]/.test(text.slice(scanner.at));
}

/** The members of one JSON object, with exact values. Throws a SyntaxError for any other text. */
export function parseJsonObject(text: string): Pick<Row, 'columns' | 'cells'> {
  if (!/^\s*\{/.test(text) || !scanWhole(text)) throw new SyntaxError('The text is not one JSON object.');
  return { columns: keySets.of(scanner.keys).columns, cells: scanner.cells };
}

/** The exact value of any JSON text; undefined if it is not JSON. */
export function parseJsonValue(text: string): Value {
  return scanWhole(`{"":${text}}`) && scanner.cells.length === 1 ? scanner.cells[0] : undefined;
}
