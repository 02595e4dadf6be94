import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { packRows, unpackRow } from '../../src/rows/packed-rows.ts';

const text = fc.string({ unit: fc.constantFrom('a', '"', '\0', '😀', '\ud800') });
const value = fc.oneof(
  text,
  fc.constantFrom(null, undefined, true, false),
  fc.record({ kind: fc.constantFrom('number', 'timestamp', 'json'), text }, { noNullPrototype: true }),
);

test('every kind of value comes back as it was packed', () => {
  const tables = fc.nat(4).chain((width) => fc.array(fc.array(value, { minLength: width, maxLength: width })));
  fc.assert(
    fc.property(tables, (rows) => {
      const packed = structuredClone(packRows(rows));
      expect(rows.map((_, index) => unpackRow(packed, index))).toStrictEqual(rows);
    }),
    { seed: 1 },
  );
});
