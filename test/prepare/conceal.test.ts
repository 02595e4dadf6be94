import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { prepare, SALT, TARGETS } from './preparing.ts';

const FIELDS = { ssn: { mask: 'hash' }, card: { drop: true }, n: { type: 'integer' } };
const HEADER = 'external_id,event, SSN ,Card,n\n';
const HASH = createHash('sha256').update('secret-ssn').update(SALT).digest('base64');

describe.each(Object.entries(TARGETS))('into %s', (_, to) => {
  test('a masked cell is sent as its salted hash, and a dropped one is not sent', async () => {
    const { records } = await prepare(`${HEADER}u,e,secret-ssn,secret-card,1\n`, FIELDS, { to });
    expect(records).toEqual([expect.stringContaining(`"SSN":"${HASH}"`)]);
    expect(records[0]).not.toMatch(/secret|card/i);
  });

  test('a reject holds its cells after masking, and a replay does not hash them again', async () => {
    const { rejects } = await prepare(`${HEADER}u,e,secret-ssn,secret-card,many\n`, FIELDS, { to });
    const cells = `{"external_id":"u","event":"e","SSN":{"masked":"${HASH}"},"n":"many"}`;
    expect(rejects).toMatchObject([{ row: 1, code: 'invalid_number', cells, raw: cells }]);
    expect(JSON.stringify(rejects)).not.toContain('secret');

    const again = await prepare(cells, FIELDS, { to, isReplay: true });
    expect(again.rejects).toMatchObject([{ cells }]);
    const mended = await prepare(cells.replace('many', '2'), FIELDS, { to, isReplay: true });
    expect(mended.records).toEqual([expect.stringContaining(`"SSN":"${HASH}"`)]);
  });
});

test('a mask hashes the text, under the new name, and leaves an empty cell empty', async () => {
  const fields = { ssn: { mask: 'hash', as: 'token' } };
  const to = { ...TARGETS.braze, empty: 'unset' };
  const { records } = await prepare('external_id,ssn\nu,secret-ssn\nv,\n', fields, { to });
  expect(records).toEqual([`{"external_id":"u","token":"${HASH}"}`, '{"external_id":"v","token":null}']);
  const [csv, json] = await Promise.all(
    ['external_id,ssn\nu,42\n', '{"external_id":"u","ssn":42}'].map((text) => prepare(text, fields)),
  );
  expect(json.records).toEqual(csv.records);
});

test.each([
  ['too many cells', `${HEADER}u,e,secret-ssn,secret-card,1\nv,e,secret-ssn,secret-card,1,2\n`],
  ['too few cells', `${HEADER}u,e,secret-ssn,secret-card,1\nv,secret-ssn\n`],
  ['broken JSON', '{"external_id":"u","ssn":"a","card":"b"}\n{"external_id":"v","ssn":secret-ssn}\n'],
])('a row with %s stores only its position', async (_, text) => {
  const { records, rejects } = await prepare(text, FIELDS);
  expect(records).toHaveLength(1);
  expect(rejects).toMatchObject([{ row: 2, raw: '', cells: null }]);
  expect(JSON.stringify(rejects)).not.toContain('secret');
  expect((await prepare(text)).rejects[0].raw).toContain('secret-ssn');
});

describe.each([{ mask: 'hash' }, { drop: true }])('a field with %j', (ssn) => {
  test.each(['external_id,tax_id\nu,secret-ssn\n', '{"external_id":"u","tax_id":"secret-ssn"}\n'])(
    'that is no column of %j fails the file',
    async (text) => {
      const fault = await prepare(text, { ssn }).catch((error) => error);
      expect(fault).toMatchObject({ kind: 'fail', code: 'concealed_field_missing' });
      expect(fault.message).toContain('drops ssn,');
      expect(fault.message).not.toContain('secret');
    },
  );

  test('may first appear late in a JSON file, and an empty file needs none', async () => {
    const text = `${'{"external_id":"u","a":1}\n'.repeat(3000)}{"external_id":"v","a":1,"SSN":"secret-ssn"}\n`;
    const { records } = await prepare(text, { ssn });
    expect(records).toHaveLength(3001);
    expect(records.at(-1)).not.toContain('secret');
    expect(await prepare('', { ssn })).toEqual({ records: [], rejects: [] });
  });
});
