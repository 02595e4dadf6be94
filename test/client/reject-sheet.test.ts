import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { mended, readSheet, writeSheet } from '../../src/client/reject-sheet.ts';
import { columnKey, jsonObjectOf } from '../../src/rows/value.ts';

const folder = await mkdtemp(join(tmpdir(), 'headgate-sheet-'));
const path = join(folder, 'sheet.csv');
afterAll(() => rm(folder, { recursive: true }));

const PIECES = [
  '=',
  '+',
  '-',
  '@',
  "'",
  '"',
  ',',
  ';',
  '\t',
  '\r',
  '\n',
  ' ',
  '\\',
  '007',
  '1e5',
  'NULL',
  'é',
  '😀',
  '\0',
  '\ufeff',
  '\ud800',
];
const text = fc.array(fc.constantFrom(...PIECES, 'a', 'A'), { maxLength: 4 }).map((pieces) => pieces.join(''));
const value = fc.oneof(
  { arbitrary: text, weight: 4 },
  fc.constantFrom(
    null,
    true,
    { kind: 'number', text: '9007199254740993.10' },
    { kind: 'json', text: '{"a": [1e400]}' },
  ),
);
const column = fc.oneof(
  text.map((name) => name.toWellFormed()),
  fc.constantFrom('id', ' ID ', 'headgate_row', 'headgate_code'),
);
const cells = fc
  .uniqueArray(fc.tuple(column, value), { selector: ([name]) => columnKey(name), maxLength: 4 })
  .map((members) =>
    jsonObjectOf(
      members.map(([name]) => name),
      members.map(([, cell]) => cell),
    ),
  );

async function exported(all) {
  const rejects = all.map((cells, n) => ({
    run: '0myf6rl1c0',
    row: n + 1,
    file: '=f',
    code: 'c',
    message: '-m',
    raw: '',
    cells,
  }));
  const sheet = (await Array.fromAsync(writeSheet(() => rejects))).join('');
  return { rejects, sheet };
}

async function returned(rejects, sheet) {
  await writeFile(path, sheet);
  return (await Array.fromAsync(readSheet(path))).map((line) => {
    const { columns, cells } = mended(rejects[line.row - 1], line);
    return jsonObjectOf(columns, cells);
  });
}

function membersOf(json) {
  return { ...JSON.parse(json, (_, cell, { source }) => (typeof cell === 'number' ? source : cell)) };
}

test('no cell of an export is a formula, and an export that is not edited comes back unchanged', async () => {
  const property = fc.asyncProperty(fc.array(cells, { minLength: 1, maxLength: 3 }), async (all) => {
    const { rejects, sheet } = await exported(all);
    for (const cell of parse(sheet, { bom: true }).flat()) expect(cell).not.toMatch(/^\s*[=+\-@]|^0\d/);
    expect((await returned(rejects, sheet)).map(membersOf)).toEqual(all.map(membersOf));
  });
  await fc.assert(property, { numRuns: 200 });
});

test('an edited cell keeps its type where it can', async () => {
  const { rejects, sheet } = await exported(['{"n":41,"m":43,"b":true,"j":{"a":"x"},"s":"s47"}']);
  const edits = { 41: "'1.50", 43: 'many', "'true": 'FALSE', '""x""': '[]', s47: '5' };
  const edited = Object.entries(edits).reduce((csv, [was, is]) => csv.replace(was, is), sheet);
  expect(await returned(rejects, edited)).toEqual(['{"n":1.50,"m":"many","b":false,"j":{"a":[]},"s":"5"}']);
});
