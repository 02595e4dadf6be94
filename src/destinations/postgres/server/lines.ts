import { type Body, bodyOf, textOfBody } from '../../../prepare/bodies.ts';
import { NULL } from '../rows/copy-text.ts';

/** A row on its way into the table. */
export interface Line {
  /** Its place in the batch. */
  readonly index: number;
  /** Its row number in the file. */
  readonly number: number;
  readonly body: Body;
}

const [TAB, ZERO] = [9, 48];
const NULL_END = NULL.charCodeAt(NULL.length - 1);
// A tab and the digits of any safe integer.
const NUMBER_BYTES = 17;

export function lacksValues({ body: { bytes, start, size } }: Line): boolean {
  return bytes[start + size - 1] !== NULL_END;
}

/** What COPY gets of each line. */
interface Spelling {
  /** Whether its last field stays, which tells what is absent. Only a line that lacks nothing can do without. */
  readonly hasAbsent: boolean;
  readonly hasNumber: boolean;
  /** Fields that all the lines end with. */
  readonly shared: readonly string[];
}

export const STAGED: Spelling = { hasAbsent: true, hasNumber: true, shared: [] };

export function spell(lines: readonly Line[], { hasAbsent, hasNumber, shared }: Spelling): Buffer {
  const ending = Buffer.from(`${['', ...shared].join('\t')}\n`);
  const cut = hasAbsent ? 0 : NULL.length + 1;
  const text = Buffer.allocUnsafe(lines.reduce((sum, { body }) => sum + body.size + NUMBER_BYTES + ending.length, 0));
  let at = 0;
  for (const { body, number } of lines) {
    at += body.bytes.copy(text, at, body.start, body.start + body.size - cut);
    if (hasNumber) at = writeNumber(text, at, number);
    text.set(ending, at);
    at += ending.length;
  }
  return text.subarray(0, at);
}

function writeNumber(text: Buffer, at: number, number: number): number {
  let end = at + 2;
  for (let power = 10; power <= number; power *= 10) end += 1;
  text[at] = TAB;
  for (let place = end - 1, rest = number; place > at; place--, rest = Math.floor(rest / 10))
    text[place] = ZERO + (rest % 10);
  return end;
}

function keyOf({ bytes, start }: Body, keyFields: number): string {
  let end = start;
  for (let left = keyFields; left > 0; end++) if (bytes[end] === TAB) left -= 1;
  return bytes.toString('latin1', start, end);
}

function overlay(earlier: Line, later: Line): Line {
  if (!lacksValues(later)) return later;
  const [kept, fields] = [earlier, later].map(({ body }) => textOfBody(body).split('\t')) as [string[], string[]];
  const [wasAbsent, absent] = [kept.pop(), fields.pop()] as [string, string];
  const values = fields.map((field, index) => (absent[index] === '1' ? kept[index] : field));
  const stillAbsent = fields.map((_, index) => Number(absent[index] === '1' && wasAbsent[index] === '1'));
  return { ...later, body: bodyOf([...values, stillAbsent.join('')].join('\t')) };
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
