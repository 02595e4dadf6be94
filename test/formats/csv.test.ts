import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { attempt, MB, NO_SAMPLES, type Options, read, refusal, SAMPLES } from './reading.ts';

const CLEAN = 'id,name\n1,Zoë\n2,Bo\n';
const ROWS = [
  ['1', 'Zoë'],
  ['2', 'Bo'],
];
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

describe('gives the same rows as the clean file', () => {
  test.each<[string, string | Uint8Array, Options?]>([
    ['byte order mark', `\ufeff${CLEAN}`],
    ['byte order mark before a quoted header', '\ufeff"id","name"\n1,Zoë\n2,Bo\n'],
    ['byte order mark against the setting', `\ufeff${CLEAN}`, { encoding: 'windows-1252' }],
    ['UTF-16LE with its mark', utf16(`\ufeff${CLEAN}`)],
    ['UTF-16BE with its mark', utf16(`\ufeff${CLEAN}`).swap16()],
    ['UTF-16 by setting', utf16(CLEAN), { encoding: 'utf-16le' }],
    ['windows-1252 by setting', Buffer.from(CLEAN, 'latin1'), { encoding: 'windows-1252' }],
    ['CRLF, LF and CR mixed', 'id,name\r\n1,Zoë\n2,"Bo"\r'],
    ['CR alone', CLEAN.replaceAll('\n', '\r')],
    ['no final newline', CLEAN.trimEnd()],
    ['blank rows', '\n\nid,name\n\n1,Zoë\n,,,\n  \n"",""\n,\n2,Bo\n\n'],
    ['semicolons', CLEAN.replaceAll(',', ';')],
    ['tabs', CLEAN.replaceAll(',', '\t')],
    ['pipes', CLEAN.replaceAll(',', '|')],
    ['semicolons and quotes', '"id";"name"\n"1";"Zoë"\n"2";"Bo"\n'],
    ['a delimiter by setting', CLEAN.replaceAll(',', '§'), { csv: { delimiter: '§' } }],
    ['tab by its name', CLEAN.replaceAll(',', '\t'), { csv: { delimiter: 'tab' } }],
    ['sep=;', `\ufeffsep=;\r\n${CLEAN.replaceAll(',', ';')}`],
    ['a quoted sep= line', `"sep=^"\n${CLEAN.replaceAll(',', '^')}`],
    ['title lines', `Customer export\nJanuary 2027\n\n${CLEAN}`],
    ['a one-word title', `Customers\n${CLEAN}`],
    ['a title padded by Excel', `Customer export,\n,\n${CLEAN}`],
    ['a title above semicolons', `Export, January\n${CLEAN.replaceAll(',', ';')}`],
    ['a title that holds the delimiter', `Export, January\n${CLEAN}`, { known: ['id', 'name'] }],
    ['a title wider than the header', `Export, Jan 2, 2027\n${CLEAN}`, { known: ['id'] }],
    ['a title that is a known name', `Name\n${CLEAN}`, { known: ['id', 'name'] }],
    ['the header line by setting', `a,b\n\n${CLEAN}`, { csv: { header: 3 } }],
    ['no header', '1;Zoë\n2;Bo', { csv: { header: false, columns: ['id', 'name'] } }],
    ['padded names', ' id , name\n1,Zoë\n2,Bo\n'],
    ['a space after every delimiter', 'id, name\n1, Zoë\n2, "Bo"\n'],
    ['unnamed empty columns from Excel', 'id,name,,\n1,Zoë,,\n2,Bo\n'],
    ['spaces around quoted cells', 'id,name\n"1" , "Zoë"\t\n2,"Bo" \n'],
  ])('%s', async (_name, content, options) => {
    expect(await read(content, options)).toMatchObject({ header: ['id', 'name'], cells: ROWS, rejects: [] });
  });
});

describe('cells', () => {
  test.each([
    ['5" disk', '5" disk'],
    ['say "hi" twice', 'say "hi" twice'],
    ['  padded  ', '  padded  '],
    ['" kept "', ' kept '],
    ['"a\r\nb\rc\nd"', 'a\r\nb\rc\nd'],
    ['"""quoted"", and"', '"quoted", and'],
    ['""""', '"'],
    ['#no comment', '#no comment'],
    ['C:\\dir\\', 'C:\\dir\\'],
    ['\\\\host\\\\share', '\\\\host\\\\share'],
    ['"{""a"":""\\""x\\\\""}"', '{"a":"\\"x\\\\"}'],
    ['"\\N"', '\\N'],
    ['\\N', null],
    ...['007', '01220', '+15551230000', '1e5', '9007199254740993', 'NULL', '=1+1'].map((text) => [text, text]),
  ])('%j is %j', async (cell, value) => {
    const { cells } = await read(`a,b,c\n1,${cell},x\n2,plain,y\n`);
    expect(cells).toEqual([
      ['1', value, 'x'],
      ['2', 'plain', 'y'],
    ]);
  });

  test('a space after the delimiter is data, unless the header and the rows both have one after each', async () => {
    expect((await read('a,b\n1, x\n')).cells).toEqual([['1', ' x']]);
    expect((await read('a, b\n1, x\n2,y\n3,z\n')).cells[0]).toEqual(['1', ' x']);
    expect((await read('a, b, c\n 1,  x, \\N\n2, " y", \n3, 5" disk,\n')).cells).toEqual([
      [' 1', ' x', null],
      ['2', ' y', ''],
      ['3', '5" disk', ''],
    ]);
  });

  test('the text for null can be changed or turned off', async () => {
    expect((await read('a,b\nNULL,\\N', { csv: { nullText: 'NULL' } })).cells).toEqual([[null, '\\N']]);
    expect((await read('a,b\nNULL,\\N', { csv: { nullText: false } })).cells).toEqual([['NULL', '\\N']]);
  });

  test('rawOf gives the row as spelled, after later chunks were read', async () => {
    const { chunks } = await read('a,b\r\n1,"x\ny" \r\n2,z\r\n', { chunkRows: 1 });
    expect(chunks.flatMap((chunk) => chunk.rows.map(chunk.transcript.rawOf))).toEqual(['1,"x\ny" ', '2,z']);
  });
});

describe('backslash escapes', () => {
  test('Spark and Data Factory', async () => {
    const { cells } = await read('id,payload\n1,"{\\"a\\":\\"x\\\\\\\\y\\",\\"b\\":1}"\n2,C:\\dir\n3,"5\\""\n4,""\n');
    expect(cells).toEqual([
      ['1', '{"a":"x\\\\y","b":1}'],
      ['2', 'C:\\dir'],
      ['3', '5"'],
      ['4', ''],
    ]);
  });

  test('a Snowflake unload', async () => {
    const csv = { header: false, columns: ['id', 'payload'] };
    const { cells } = await read('1,{"a":1\\,"b":2}\n2,\\N\n3,a\\\nb\\\\c\n4,\\\\N\n', { csv });
    expect(cells).toEqual([
      ['1', '{"a":1,"b":2}'],
      ['2', null],
      ['3', 'a\nb\\c'],
      ['4', '\\N'],
    ]);
  });

  test('a Snowflake unload that only its nulls give away', async () => {
    expect((await read('a,b\n\\N,C:\\\\dir\n')).cells).toEqual([[null, 'C:\\dir']]);
  });

  test('a null and a stray quote do not turn quoting off', async () => {
    expect(await read('a,b\n"x",\\N\n"y"z,1\n')).toMatchObject({ cells: [['x', null]], rejects: [[2, 'stray_quote']] });
  });

  test('escapes that first come late are rejected with the setting that reads them', async () => {
    const content = `a,b\n${`1,${'x'.repeat(1000)}\n`.repeat(1100)}2,"say \\"hi\\""\n3,a\\,b\n`;
    const { broken } = await read(content);
    expect(broken.map(({ problem }) => problem.message.includes('csv.escape'))).toEqual([true, true]);
    expect((await read(content, { csv: { escape: 'backslash' } })).cells.at(-1)).toEqual(['2', 'say "hi"']);
  });

  test.each(['backslash', 'backslash-unquoted'] as const)('%s never drops a backslash', async (style) => {
    expect((await read('a,b\n1,"x\\ty"\n', { csv: { escape: style } })).rejects).toEqual([[1, 'invalid_escape']]);
  });
});

describe('broken rows', () => {
  test('ragged rows are rejected, and their neighbours load', async () => {
    const { rows, broken } = await read('a,b\n1,2,3\n4\n\n5,6\n7,8,\n');
    expect(rows).toEqual([{ number: 3, columns: ['a', 'b'], cells: ['5', '6'] }]);
    expect(broken.map(({ number, raw, problem }) => [number, raw, problem.code])).toEqual([
      [1, '1,2,3', 'wrong_cell_count'],
      [2, '4', 'wrong_cell_count'],
      [4, '7,8,', 'wrong_cell_count'],
    ]);
  });

  test.each([
    ['1,"5" disk"', 'stray_quote'],
    ['1,"secret" x', 'stray_quote'],
    ['1,"a""b"c', 'stray_quote'],
    ['1,x,secret', 'unnamed_cell'],
    ['a,b,', 'repeated_header'],
    ['\ufeffa,b,', 'repeated_header'],
  ])('%j costs only itself', async (line, code) => {
    const { cells, rejects, broken } = await read(`a,b,\n0,w,\n${line}\n2,"z",\n`);
    expect([cells, rejects, broken[0]?.raw]).toEqual([
      [
        ['0', 'w'],
        ['2', 'z'],
      ],
      [[2, code]],
      line,
    ]);
    expect(broken[0]?.problem.message).not.toContain('secret');
  });

  test.each([
    ['at the end of the file', '3,x\n'],
    ['before another quoted cell', '3,x\n4,"y"\n'],
    ['before the row limit', '3,x\n'.repeat(10 * MB)],
  ])('a quote that does not close %s names its row', async (_name, rest) => {
    const result = await attempt(`a,b\n1,ok\n2,"secret\n${rest}`);
    expect(result).toMatchObject({ cells: [['1', 'ok']], fault: refusal('unclosed_quote', 'row 2') });
    expect(result.fault?.message).not.toContain('secret');
  });
});

describe('header and delimiter', () => {
  test.each<[string, Options, string[], number]>([
    ['id\n1\n2,3\n4\n', {}, ['id'], 2],
    ['id\n1,2\n3,4\n5,6\n', {}, ['id'], 0],
    ['tags\na;b\nc;d\n', { known: ['tags'] }, ['tags'], 2],
    ['name;city\nSmith, J;Bonn\nLee, K;Ulm\nNg, A\n', {}, ['name', 'city'], 2],
    ['a;b,c\n1;2,3\n', { known: ['c'] }, ['a;b', 'c'], 1],
    ['name, full\tage\nLee, K\t3\n', { name: 'a.tsv' }, ['name, full', 'age'], 1],
    ['a,channel\n1,email\n2,sms\n', { known: ['email'] }, ['a', 'channel'], 2],
    ['id,a,b\n1,email,phone\n', { known: ['id', 'email', 'phone'] }, ['id', 'a', 'b'], 1],
    [',a\n0,x\n1,y\n', {}, ['column_1', 'a'], 2],
    ['[id],[name]\n1,x\n', {}, ['[id]', '[name]'], 1],
    ['__proto__,constructor\n1,x\n', {}, ['__proto__', 'constructor'], 1],
    ['a,b', {}, ['a', 'b'], 0],
  ])('%j', async (content, options, header, rows) => {
    const result = await read(content, options);
    expect([result.header, result.rows.length]).toEqual([header, rows]);
  });

  test.each<[string | Uint8Array, string, string, Options?]>([
    ['id,Email, email \n1,2,3\n', 'duplicate_column', '"email"'],
    ['a;b,c\n1;2,3\n', 'ambiguous_delimiter', 'csv.delimiter'],
    ['tags\na;b\nc;d\n', 'ambiguous_header', 'csv.header'],
    ['"a"x,b\nc,d\ne,f\n', 'unreadable_header', 'quote'],
    ['a,b\n', 'unreadable_header', 'line 5', { csv: { header: 5 } }],
    [utf16(CLEAN), 'invalid_encoding', '`encoding`'],
    [Buffer.from('é,b\n1,2\n', 'latin1'), 'invalid_encoding', '`encoding`'],
  ])('%j is refused', async (content, code, mention, options) => {
    expect(await attempt(content, options)).toMatchObject({ rows: [], fault: refusal(code, mention) });
  });

  test('byte E9 stops the file after the rows before it, and it goes on under the right encoding', async () => {
    const content = Buffer.from('a,b\n1,x\n2,caf\xe9 \x80\n3,y\n', 'latin1');
    const { cells, fault, chunks } = await attempt(content);
    expect({ cells, fault }).toMatchObject({ cells: [['1', 'x']], fault: refusal('invalid_encoding', '`encoding`') });
    const rest = await read(content, { encoding: 'windows-1252', from: chunks[0]?.end });
    expect(rest.cells).toEqual([
      ['2', 'café €'],
      ['3', 'y'],
    ]);
  });
});

describe('samples', () => {
  test('csv-spectrum', async ({ skip }) => {
    skip(...NO_SAMPLES);
    const folder = `${SAMPLES}csv-spectrum/`;
    const names = readdirSync(folder).filter((name) => name.endsWith('.csv'));
    expect(names.length).toBeGreaterThan(10);
    for (const name of names) {
      // A checkout may have turned these files' CRLF into LF.
      const text = readFileSync(folder + name, 'utf8').replace(/\r?\n/g, name.includes('crlf') ? '\r\n' : '\n');
      const { rows } = await read(text, { name });
      const objects = rows.map(({ columns, cells }) => Object.fromEntries(columns.map((it, at) => [it, cells[at]])));
      expect(objects, name).toEqual(JSON.parse(readFileSync(folder + name.replace('.csv', '.json'), 'utf8')));
    }
  });

  test.for([
    ['attributes_sample.csv', 50],
    ['attributes_sample.json', 7],
    ['attributes_sample.parquet', 50],
    ['catalog_sample.csv', 2],
    ['custom_events_sample.json', 2],
    ['purchases_sample.json', 2],
  ] as const)("Braze's %s", async ([name, count], { skip }) => {
    skip(...NO_SAMPLES);
    const { cells } = await read(readFileSync(`${SAMPLES}braze/${name}`), { name });
    expect(cells.map(([, payload]) => typeof JSON.parse(String(payload)))).toEqual(Array(count).fill('object'));
  });
});
