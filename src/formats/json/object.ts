import type { Row } from '../../rows/input.ts';
import { JsonScanner } from './scanner.ts';
import { Shapes } from './shapes.ts';

const scanner = new JsonScanner();
const shapes = new Shapes();

/** The members of one JSON object, with exact values. Throws a SyntaxError for any other text. */
export function parseJsonObject(text: string): Pick<Row, 'columns' | 'cells'> {
  if (!/^\s*\{/.test(text) || !scanner.scan(text, 0) || /[^ \t\r\n]/.test(text.slice(scanner.at))) {
    throw new SyntaxError('The text is not one JSON object.');
  }
  return { columns: shapes.of(scanner.keys).columns, cells: scanner.cells };
}
