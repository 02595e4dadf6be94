import type { Exact, Value } from './value.ts';

/** Rows of one width, as one text. Arrays of values are slow to cross between threads. */
export interface PackedRows {
  readonly count: number;
  readonly text: string;
  /** Of each cell: where its text ends, and its place in `KINDS`. */
  readonly ends: Int32Array;
  readonly kinds: Uint8Array;
}

const KINDS = ['text', 'number', 'timestamp', 'json', null, undefined, true, false] as const;

export function packRows(rows: readonly (readonly Value[])[]): PackedRows {
  const size = rows.length * (rows[0]?.length ?? 0);
  const [ends, kinds] = [new Int32Array(size), new Uint8Array(size)];
  const texts: string[] = [];
  let [at, end] = [0, 0];
  for (const cells of rows) {
    for (const cell of cells) {
      const text = typeof cell === 'string' ? cell : ((cell as Exact | undefined)?.text ?? '');
      texts.push(text);
      end += text.length;
      ends[at] = end;
      kinds[at++] = KINDS.indexOf(typeof cell === 'string' ? 'text' : cell && cell !== true ? cell.kind : cell);
    }
  }
  return { count: rows.length, text: texts.join(''), ends, kinds };
}

export function unpackRow({ count, text, ends, kinds }: PackedRows, index: number): Value[] {
  const width = ends.length / count;
  const cells = new Array<Value>(width);
  for (let place = 0, at = index * width; place < width; place++, at++) {
    const kind = KINDS[kinds[at] as number];
    const own = text.slice(at === 0 ? 0 : ends[at - 1], ends[at]);
    cells[place] = kind === 'text' ? own : typeof kind === 'string' ? { kind, text: own } : kind;
  }
  return cells;
}
