import { describe, expect, test } from 'vitest';
import { prepare, syncWith, TARGETS } from './preparing.ts';

const csvOf = (...cells) => `external_id,v\n${cells.map((cell) => `u,"${cell.replaceAll('"', '""')}"\n`).join('')}`;

describe('as', () => {
  test('renames a column that is matched in any case and padding', async () => {
    const fields = { customer_id: { as: 'external_id' }, TITLE: { as: 'jobTitle' }, absent: { as: 'other' } };
    const { records } = await prepare(' Customer_ID ,title\n007,chef\n', fields);
    expect(records).toEqual(['{"external_id":"007","jobTitle":"chef"}']);
  });

  test('can swap two names', async () => {
    const { records } = await prepare('external_id,a,b\nu,1,2\n', { a: { as: 'b', type: 'integer' }, b: { as: 'a' } });
    expect(records).toEqual(['{"external_id":"u","b":1,"a":"2"}']);
  });

  test('onto another column fails a CSV file, and rejects a JSON row', async () => {
    const fields = { a: { as: 'B' } };
    await expect(prepare('external_id,a,b\nu,1,2\n', fields)).rejects.toMatchObject({ code: 'duplicate_column' });
    expect(await prepare('{"external_id":"u","a":1,"b":2}\n{"external_id":"v","a":1}\n', fields)).toMatchObject({
      records: ['{"external_id":"v","B":1}'],
      rejects: [{ row: 1, code: 'duplicate_column' }],
    });
  });
});

describe('type', () => {
  test.each([
    ['number', undefined, '-12345.670', '-12345.670'],
    ['number', undefined, '1234567890123456789012345.67', '1234567890123456789012345.67'],
    ['number', 'decimal-comma', '1,5', '1.5'],
    ['number', 'decimal-comma', '1.234,50', '1234.50'],
    ['number', 'decimal-point', '1,234.50', '1234.50'],
    ['integer', undefined, '9007199254740993', '9007199254740993'],
    ['integer', undefined, '12.0', '12'],
    ['integer', 'decimal-comma', '1.234', '1234'],
    ['boolean', undefined, 'YES', 'true'],
    ['boolean', undefined, '0', 'false'],
    ['timestamp', undefined, '1969-12-31 23:59:59.123456789', '"1969-12-31T23:59:59.123456789Z"'],
    ['timestamp', undefined, '2026-04-03T09:30+0200', '"2026-04-03T09:30:00+02:00"'],
    ['timestamp', 'dd/MM/yyyy', '03/04/2026', '"2026-04-03"'],
    ['timestamp', 'MM/dd/yyyy', '03/04/2026', '"2026-03-04"'],
    ['timestamp', 'd MMM yyyy h:mm a', '3 Apr 2026 9:30 PM', '"2026-04-03T21:30:00Z"'],
    ['timestamp', 'unix-seconds', '86400', '"1970-01-02T00:00:00Z"'],
    ['timestamp', 'unix-millis', '-1', '"1969-12-31T23:59:59.999Z"'],
    ['timestamp', 'unix-micros', '1', '"1970-01-01T00:00:00.000001Z"'],
    ['timestamp', 'unix-nanos', '1', '"1970-01-01T00:00:00.000000001Z"'],
    ['json', undefined, '{"id":9007199254740993}', '{"id":9007199254740993}'],
  ])('%s (%s) reads %s', async (type, format, cell, sent) => {
    const { records } = await prepare(csvOf(cell), { v: { type, format } });
    expect(records).toEqual([`{"external_id":"u","v":${sent}}`]);
  });

  test('string keeps the digits of a JSON number, and null and absent stay apart', async () => {
    const text = '{"external_id":"u","v":1.10}\n{"external_id":"u","v":null}\n{"external_id":"u","w":1}\n';
    const { records } = await prepare(text, { v: { type: 'string' } }, { to: { ...TARGETS.braze, empty: 'unset' } });
    expect(records).toEqual(['"v":"1.10"', '"v":null', '"w":1'].map((member) => `{"external_id":"u",${member}}`));
  });

  test.each([
    ['number', '1,5', 'ambiguous_number', 'format: decimal-comma'],
    ['number', '1.234,50', 'ambiguous_number', 'format: decimal-comma'],
    ['number', 'N/A', 'invalid_number', 'not a number'],
    ['integer', '1.5', 'invalid_integer', 'type: number'],
    ['boolean', 'maybe', 'invalid_boolean', 'true or false'],
    ['timestamp', '03/04/2026', 'invalid_timestamp', '`format`'],
    ['json', '{a:1}', 'invalid_json', 'not valid JSON'],
  ])('%s rejects %s, and names the column and the remedy', async (type, cell, code, remedy) => {
    const { records, rejects } = await prepare(csvOf(cell), { v: { type } });
    expect(records).toEqual([]);
    expect(rejects).toMatchObject([{ row: 1, code, message: expect.stringMatching(/^Column v: /) }]);
    expect(rejects[0].message).toContain(remedy);
  });
});

describe.each(Object.entries(TARGETS))('into %s', (_, to) => {
  test('identifiers and codes stay text', async () => {
    for (const code of ['007', '01220', '+15551230000', '1e5', '9007199254740993']) {
      const { records } = await prepare(`external_id,event,v\n${code},seen,${code}\n`, {}, { to });
      expect(records[0].split(`"${code}"`)).toHaveLength(3);
    }
  });

  test('a JSON number past 2^53 keeps every digit, as an identifier and as a value', async () => {
    const { records } = await prepare(
      '{"external_id":9007199254740993,"event":"e","v":9007199254740993}\n',
      {},
      { to },
    );
    expect(records[0].match(/\d{16}/g)).toEqual(['9007199254740993', '9007199254740993']);
  });

  test('N/A after 1,000 integers is one reject', async () => {
    const rows = Array.from({ length: 1000 }, (_, n) => `u${n},e,${n}\n`).join('');
    const text = `external_id,event,v\n${rows}x,e,N/A\ny,e,5\n`;
    const { records, rejects } = await prepare(text, { v: { type: 'integer' } }, { to });
    expect(records).toHaveLength(1001);
    expect(rejects).toMatchObject([{ row: 1001, code: 'invalid_number', raw: expect.stringContaining('x,e,N/A') }]);
  });

  test('__proto__ and constructor are ordinary columns, with or without settings', async () => {
    const text = 'external_id,event,__proto__,constructor\nu,e,1,x\n';
    const typed = await prepare(text, { ['__proto__']: { type: 'boolean' } }, { to });
    expect(typed.records[0]).toContain('"__proto__":true,"constructor":"x"');
    const renamed = await prepare('external_id,event,a\nu,e,x\n', { a: { as: '__proto__' } }, { to });
    expect(renamed.records[0]).toContain('"__proto__":"x"');
    const dropped = await prepare(text, { ['__proto__']: { drop: true } }, { to });
    expect(dropped.records[0]).not.toContain('__proto__');
  });
});

test.each([
  [{ v: { drop: true, as: 'w' } }, 'fields.v.drop'],
  [{ v: { mask: 'hash', type: 'number' } }, 'fields.v.type'],
  [{ v: { format: 'decimal-comma' } }, 'fields.v.format'],
  [{ v: { type: 'number', format: 'dd/MM/yyyy' } }, 'fields.v.format'],
  [{ v: { type: 'timestamp', format: 'dd/MM/yy' } }, 'fields.v.format'],
  [{ v: { drop: true }, V: { as: 'w' } }, 'is the same column as v'],
])('the config refuses %j', (fields, message) => {
  expect(() => syncWith(fields)).toThrow(message);
});
