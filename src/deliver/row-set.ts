/** Row numbers as sorted, separate ranges, both ends included. */
export type RowSet = readonly (readonly [first: number, last: number])[];

/** Adds rows at or past the end of a set that is being built. */
export function append(set: [number, number][], first: number, last: number): void {
  const tail = set.at(-1);
  if (tail && first <= tail[1] + 1) tail[1] = Math.max(tail[1], last);
  else if (first <= last) set.push([first, last]);
}

export function appendRowsAfter(set: [number, number][], source: RowSet, row: number): void {
  for (const [first, last] of source) if (last > row) append(set, Math.max(first, row + 1), last);
}

export function includes(set: RowSet, row: number): boolean {
  let low = 0;
  let high = set.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    const [first, last] = set[middle] as RowSet[number];
    if (row < first) high = middle;
    else if (row > last) low = middle + 1;
    else return true;
  }
  return false;
}

export function union(a: RowSet, b: RowSet): RowSet {
  const both: [number, number][] = [];
  for (const [first, last] of [...a, ...b].sort(([x], [y]) => x - y)) append(both, first, last);
  return both;
}

export function sizeOf(set: RowSet): number {
  return set.reduce((rows, [first, last]) => rows + last - first + 1, 0);
}

/** `rows` must be sorted, and lie in the set. */
export function without(set: RowSet, rows: readonly number[]): RowSet {
  const rest: [number, number][] = [];
  let index = 0;
  for (const [first, last] of set) {
    let from = first;
    for (let row = rows[index]; row !== undefined && row <= last; row = rows[++index]) {
      append(rest, from, row - 1);
      from = row + 1;
    }
    append(rest, from, last);
  }
  return rest;
}
