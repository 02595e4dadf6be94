import { Fault, type Problem } from '../fault.ts';
import type { Encoded, RowEncoder } from '../prepare/encoder.ts';
import { columnKey, textOf, type Value } from '../rows/value.ts';

/** Reads one thing from the rows of one shape. */
export type Reader<T> = (cells: readonly Value[]) => T;

/** The columns of a header or of a JSON row, found whatever their case and padding. */
export class Shape {
  readonly columns: readonly string[];
  readonly keys: readonly string[];

  constructor(columns: readonly string[]) {
    this.columns = columns;
    this.keys = columns.map(columnKey);
  }

  has(key: string): boolean {
    return this.keys.includes(key);
  }

  cell(key: string): Reader<Value> {
    const index = this.keys.indexOf(key);
    return index < 0 ? (): Value => undefined : (cells: readonly Value[]): Value => cells[index];
  }
}

/** Binds a shape, unless two columns that matter share a name: then each of its rows is a reject. */
export function bindShape(
  columns: readonly string[],
  wants: (column: string) => boolean,
  bind: (shape: Shape) => RowEncoder,
): RowEncoder {
  const shape = new Shape(columns);
  const seen = new Set<string>();
  for (const key of shape.keys) {
    if (key !== '' && seen.has(key) && wants(key)) {
      const message = `The row has ${JSON.stringify(key)} twice, if case and padding are ignored. Remove one.`;
      return (): Problem => ({ code: 'duplicate_column', message });
    }
    seen.add(key);
  }
  return bind(shape);
}

export function missingColumn(what: string, otherwise = ''): Fault {
  const message = `The input has no ${what}. Add it, or rename a column with \`as\` under \`fields\`${otherwise}.`;
  return new Fault('fail', 'missing_column', message);
}

export function unnamedColumn(index: number): Problem {
  return { code: 'unnamed_column', message: `Column ${index + 1} has a value but no name. Name it.` };
}

export function isEmpty(cell: Value): boolean {
  return textOf(cell).trim() === '';
}

export function isTextOrNumber(cell: Value): boolean {
  return typeof cell === 'string' || (typeof cell === 'object' && cell?.kind === 'number');
}

/** A payload may be spread over lines, and in JSON a raw line break is only ever padding. */
export function showBody({ body }: Encoded): string {
  return body.replace(/[\r\n]\s*/g, '');
}
