import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { timestampFormat, toBoolean, toInteger, toJson, toNumber, toTimestamp } from '../../src/rows/coerce.ts';

test.each([toNumber, toInteger, toBoolean, toTimestamp, toJson])('%o keeps null apart from absent', (convert) => {
  expect([undefined, null, '', '  '].map((value) => convert(value))).toEqual([undefined, null, null, null]);
});

describe('numbers', () => {
  test.each([
    ['9007199254740993', undefined, '9007199254740993'],
    ['1.10', undefined, '1.10'],
    [' +007 ', undefined, '7'],
    ['-.5', undefined, '-0.5'],
    ['5.', undefined, '5'],
    ['1E400', undefined, '1E400'],
    ['1,5', 'decimal-comma', '1.5'],
    ['1.234,50', 'decimal-comma', '1234.50'],
    ['1\u202f234,5', 'decimal-comma', '1234.5'],
    ['1,234.50', 'decimal-point', '1234.50'],
    ['12,34,567', 'decimal-point', '1234567'],
  ])('%s in %s is %s', (text, format, exact) => {
    expect(toNumber(text, format)).toEqual({ kind: 'number', text: exact });
  });

  test.each([
    ['1,5', undefined],
    ['1.234,50', undefined],
    ['1,234.50', undefined],
    ['1.5', 'decimal-comma'],
    ['1,5', 'decimal-point'],
    ['0,123', 'decimal-point'],
  ])('%s in %s names the setting', (text, format) => {
    expect(toNumber(text, format)).toEqual({ code: 'ambiguous_number', message: expect.stringContaining('`format') });
  });

  test.each(['N/A', '.', '-', 'e5', '0x10', 'NaN', 'Infinity', '1.2.3', '$5', true])('%s is no number', (value) => {
    expect(toNumber(value)).toMatchObject({ code: 'invalid_number' });
  });

  test('a typed number ignores the format', () => {
    expect(toNumber({ kind: 'number', text: '1.234' }, 'decimal-comma')).toEqual({ kind: 'number', text: '1.234' });
  });

  test.each([
    ['12.00', '12'],
    ['-1.5e3', '-1500'],
    ['1200e-2', '12'],
    ['-0.0', '0'],
    ['9007199254740993', '9007199254740993'],
  ])('%s is the integer %s', (text, exact) => {
    expect(toInteger(text)).toEqual({ kind: 'number', text: exact });
  });

  test.each(['1.5', '10e-5', '9007199254740993.0000000001', '1e999999999'])('%s is no integer', (text) => {
    expect(toInteger(text)).toMatchObject({ code: 'invalid_integer' });
  });
});

test('booleans', () => {
  for (const value of ['TRUE', ' True', '1', 'y', 'Yes', 't', true]) expect(toBoolean(value)).toBe(true);
  for (const value of ['FALSE', '0', 'N', 'no', 'f', false]) expect(toBoolean(value)).toBe(false);
  for (const value of ['2', '-1', 'x', 'on', 'null'])
    expect(toBoolean(value)).toHaveProperty('code', 'invalid_boolean');
});

test('JSON keeps its text', () => {
  expect(toJson(' {"a": 1.10} ')).toEqual({ kind: 'json', text: '{"a": 1.10}' });
  expect(toJson('9007199254740993')).toEqual({ kind: 'number', text: '9007199254740993' });
  expect(toJson('"a"')).toBe('a');
  expect(toJson('{a:1}')).toMatchObject({ code: 'invalid_json' });
});

describe('timestamps', () => {
  test.each([
    ['2024-02-29', undefined, '2024-02-29'],
    ['2026-04-03T09:30', undefined, '2026-04-03T09:30:00Z'],
    ['1969-12-31 23:59:59.123456789', undefined, '1969-12-31T23:59:59.123456789Z'],
    ['2026-04-03 09:30:00.000 -0700', undefined, '2026-04-03T09:30:00.000-07:00'],
    ['2026-04-03 09:30:00+02', undefined, '2026-04-03T09:30:00+02:00'],
    ['2026-04-03 09:30:00 UTC', undefined, '2026-04-03T09:30:00Z'],
    ['03/04/2026 09:30', 'dd/MM/yyyy HH:mm', '2026-04-03T09:30:00Z'],
    ['3/4/2026 12:05 AM', 'M/d/yyyy h:mm a', '2026-03-04T00:05:00Z'],
    ['03-APR-2026', 'dd-MMM-yyyy', '2026-04-03'],
    ['20260403T093000.25+0530', "yyyyMMdd'T'HHmmss.SSSXXX", '2026-04-03T09:30:00.25+05:30'],
    ['1700000000', 'unix-seconds', '2023-11-14T22:13:20Z'],
    ['-0.000000001', 'unix-seconds', '1969-12-31T23:59:59.999999999Z'],
    ['1700000000120', 'unix-millis', '2023-11-14T22:13:20.120Z'],
  ])('%s in %s is %s', (text, format, iso) => {
    expect(toTimestamp(text, format)).toEqual({ kind: 'timestamp', text: iso });
  });

  test.each([
    ['03/04/2026', undefined],
    ['2026-02-29', undefined],
    ['1900-02-29', undefined],
    ['2026-13-01', undefined],
    ['2026-04-03T24:00:00', undefined],
    ['2026-04-03 09:30:00 CET', undefined],
    ['1700000000', undefined],
    ['31/04/2026', 'dd/MM/yyyy'],
    ['03x04x2026', 'dd.MM.yyyy'],
    ['1700000000120', 'unix-seconds'],
  ])('%s in %s names the setting', (text, format) => {
    expect(toTimestamp(text, format)).toEqual({
      code: 'invalid_timestamp',
      message: expect.stringContaining('`format`'),
    });
  });

  test('Unix milliseconds agree with Date', () => {
    const millis = fc.integer({ min: -62_135_596_800_000, max: 253_402_300_799_999 });
    fc.assert(
      fc.property(millis, (ms) => Date.parse(toTimestamp(String(ms), 'unix-millis').text) === ms),
      { seed: 1 },
    );
  });

  test('formats that would misread are refused', () => {
    const bad = ['dd/mm/yyyy', 'DD/MM/YYYY', 'dd/MM/yy', 'MM/yyyy', 'yyyy-MM-dd hh:mm', 'yyyy-MM-dd HH:MM', 'unix', ''];
    expect(bad.filter((format) => timestampFormat.safeParse(format).success)).toEqual([]);
    expect(timestampFormat.safeParse('yyyy-MM-ddTHH:mm').success).toBe(true);
  });
});
