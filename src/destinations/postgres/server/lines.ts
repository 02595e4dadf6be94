import { ABSENT, NULL } from '../rows/copy-text.ts';

/** A row on its way into the table. */
export interface Line {
  /** Its place in the batch. */
  readonly index: number;
  /** Its row number in the file. */
  readonly number: number;
  readonly body: string;
}

/** May also be true of a row whose text only looks like the mark. */
export function mayLackValues({ body }: Line): boolean {
  return body.includes(ABSENT);
}

/** The row for a staging table: its fields, then its number, then a 1 or a 0 for each field if some are absent. */
export function stagedLine(line: Line): string {
  if (!mayLackValues(line)) return `${line.body}\t${line.number}\t${NULL}\n`;
  const fields = line.body.split('\t');
  const absent = fields.map((field) => Number(field === ABSENT)).join('');
  return `${fields.map((field) => (field === ABSENT ? NULL : field)).join('\t')}\t${line.number}\t${absent}\n`;
}

function keyOf(body: string, keyFields: number): string {
  let end = -1;
  for (let field = 0; field < keyFields; field++) end = body.indexOf('\t', end + 1);
  return end < 0 ? body : body.slice(0, end);
}

function overlay(earlier: Line, later: Line): Line {
  if (!mayLackValues(later)) return later;
  const kept = earlier.body.split('\t');
  const fields = later.body.split('\t').map((field, index) => (field === ABSENT ? kept[index] : field));
  return { ...later, body: fields.join('\t') };
}

/** One line for each key, as if its lines had been applied in turn: a statement may touch a row only once. */
export function foldByKey(lines: readonly Line[], keyFields: number): Line[] {
  const byKey = new Map<string, Line>();
  for (const line of lines) {
    const key = keyOf(line.body, keyFields);
    const earlier = byKey.get(key);
    byKey.set(key, earlier ? overlay(earlier, line) : line);
  }
  return [...byKey.values()];
}
