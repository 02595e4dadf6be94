import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJsonObject } from '../../src/formats/json/object.ts';
import { JsonScanner } from '../../src/formats/json/scanner.ts';
import { jsonObjectOf } from '../../src/rows/value.ts';
import { attempt, json, number, read, refusal, SEED } from './reading.ts';

const OBJECTS = [
  { id: 'a', payload: { list: [{ x: 1 }], text: '}\n{' } },
  { id: 'b', payload: null },
];
const lines = OBJECTS.map((it) => JSON.stringify(it));
const pretty = OBJECTS.map((it) => JSON.stringify(it, null, 2));
const name = 'a.json';

test.each([
  ['JSON Lines', `${lines.join('\n')}\n`],
  ['a mark, CRLF and blank lines', `\ufeff${lines.join('\r\n\r\n')}`],
  ['an array', JSON.stringify(OBJECTS)],
  ['a pretty array', JSON.stringify(OBJECTS, null, 2)],
  ['an array with a row on each line', `[\n${lines.join(',\n')}\n]`],
  ['joined arrays', `[${lines[0]}]\n[]\n[${lines[1]}]`],
  ['pretty objects', pretty.join('\n')],
  ['objects on one line', lines.join('')],
])('%s', async (_name, content) => {
  const { rows, rejects } = await read(content);
  expect(rows.map(({ columns, cells }) => JSON.parse(jsonObjectOf(columns, cells)))).toEqual(OBJECTS);
  expect(rejects).toEqual([]);
  expect(jsonObjectOf(rows[0]?.columns ?? [], rows[0]?.cells ?? [])).not.toContain('\n');
});

test('values are exact, and __proto__ is data', async () => {
  const text =
    '{"__proto__":9007199254740993,"b":-1.10e+400,"c":{"n":9007199254740993},"d":"007\\u00e9","e":true,"f":null}';
  const row = {
    columns: ['__proto__', 'b', 'c', 'd', 'e', 'f'],
    cells: [number('9007199254740993'), number('-1.10e+400'), json('{"n":9007199254740993}'), '007é', true, null],
  };
  expect((await read(text)).rows).toEqual([{ number: 1, ...row }]);
  expect(parseJsonObject(text)).toEqual(row);
});

test.each([
  ['{"secret":', 'invalid_json'],
  ['{"a":[', 'invalid_json'],
  ['{', 'invalid_json'],
  ['{"a":"secret', 'invalid_json'],
  ['{"a":1} secret', 'invalid_json'],
  ['{"a":NaN}', 'invalid_json'],
  ['secret', 'invalid_json'],
  ['{\n  "a": [\n    {"secret": 1}\n  ] oops\n}', 'invalid_json'],
  ['[1,2]', 'not_an_object'],
  ['null', 'not_an_object'],
  ['{"secret":1,"secr\\u0065t":2}', 'duplicate_key'],
  ['{"id":1,"ID":2}', 'duplicate_key'],
  [`{"a":${'['.repeat(100)}${']'.repeat(100)}}`, 'too_deep'],
  [JSON.stringify(Object.fromEntries(Array.from({ length: 10_001 }, (_, at) => [`k${at}`, 1]))), 'too_many_columns'],
])('broken row %# costs only itself, wherever it is', async (line, code) => {
  for (const at of [0, 1, 2]) {
    const { cells, rejects, broken } = await read(['{"a":"x"}', '{"a":"y"}'].toSpliced(at, 0, line).join('\n'), {
      name,
    });
    expect([cells, rejects, broken[0]?.raw]).toEqual([[['x'], ['y']], [[at + 1, code]], line]);
    expect(broken[0]?.problem.message).not.toContain('secret');
  }
});

test('an element that is no object is one broken row', async () => {
  expect(await read('[1,{"a":"x"},[]]', { name })).toMatchObject({
    cells: [['x']],
    rejects: [
      [1, 'not_an_object'],
      [3, 'not_an_object'],
    ],
  });
});

test.each(['[{"a":"x"}', '[{"a":"x"},{"a":', '[{"a":"x"},{a},{"a":1}]'])('the array %s fails', async (content) => {
  expect(await attempt(content)).toMatchObject({ cells: [['x']], fault: refusal('invalid_json', 'row 2') });
});

test('rows with the same keys share their columns, in a cache that is bounded', async () => {
  const others = Array.from({ length: 2000 }, (_, at) => `{"k${at}":1}`);
  const { rows } = await read(['{"a":1}', '{"b":1}', '{"a":2}', ...others, '{"a":3}'].join('\n'), { chunkRows: 2 });
  expect(rows[2]?.columns).toBe(rows[0]?.columns);
  expect(rows.at(-1)?.columns).not.toBe(rows[0]?.columns);
});

const fragment = fc.constantFrom(...'{}[]",:\\ \n\t\0-+.eE019u/\ufeff', 'true', 'null', '\\u12', '\\"', '');
const mutated = fc
  .tuple(fc.json({ stringUnit: 'binary' }), fc.array(fc.tuple(fc.nat(), fc.nat(2), fragment), { maxLength: 3 }))
  .map(([value, edits]) =>
    edits.reduce((text, [at, cut, insert]) => {
      const index = at % (text.length + 1);
      return text.slice(0, index) + insert + text.slice(index + cut);
    }, `{"v":${value}}`),
  );

function outcome(parse: () => unknown) {
  try {
    return parse();
  } catch (error) {
    return (error as Error).name;
  }
}

test('the scanner accepts what JSON.parse accepts, with the same values', () => {
  const soup = fc.array(fragment, { maxLength: 8 }).map((parts) => `{"v":${parts.join('')}}`);
  const agrees = fc.property(fc.oneof(mutated, soup), (text) => {
    const ours = outcome(() => {
      const { columns, cells } = parseJsonObject(text);
      return JSON.parse(jsonObjectOf(columns, cells));
    });
    expect(ours).toEqual(text.trimStart().startsWith('{') ? outcome(() => JSON.parse(text)) : 'SyntaxError');
  });
  fc.assert(agrees, { ...SEED, numRuns: 20_000 });
});

test('the scanner takes every cut of a valid object for text running out', () => {
  const scanner = new JsonScanner();
  const runsOut = fc.property(fc.json({ stringUnit: 'binary' }), (value) => {
    const text = `{"n":-1.5e+10,"u":"\\u00e9","v":${value}}`;
    for (let cut = 0; cut < text.length; cut++) {
      if (scanner.scan(text.slice(0, cut), 0) || scanner.at !== cut) return false;
    }
    return true;
  });
  fc.assert(runsOut, SEED);
});
