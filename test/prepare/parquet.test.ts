import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, onTestFinished, test, vi } from 'vitest';
import { prepare } from './preparing.ts';

const timestamp = (unit) => ({ type: 'INT64', logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit } });
const COLUMNS = [
  ['external_id', 9007199254740993n, { type: 'INT64' }],
  ['micros', -1n, timestamp('MICROS')],
  ['nanos', 1n, timestamp('NANOS')],
  ['day', -1, { type: 'INT32', converted_type: 'DATE' }],
  ['written', '1969-12-31 23:30', { type: 'BYTE_ARRAY', converted_type: 'UTF8' }],
];

test.each(['America/Los_Angeles', 'Asia/Kathmandu'])('an INT64 identifier and times are exact in %s', async (zone) => {
  vi.stubEnv('TZ', zone);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(new Date(0).getTimezoneOffset()).not.toBe(0);
  const file = parquetWriteBuffer({
    columnData: COLUMNS.map(([name, value]) => ({ name, data: [value] })),
    schema: [
      { name: 'root', num_children: COLUMNS.length },
      ...COLUMNS.map(([name, , type]) => ({ name, repetition_type: 'REQUIRED', ...type })),
    ],
  });
  const times = Object.fromEntries(COLUMNS.slice(1).map(([name]) => [name, { type: 'timestamp' }]));
  const { records } = await prepare(Buffer.from(file), times);
  expect(JSON.parse(records[0])).toEqual({
    external_id: '9007199254740993',
    micros: '1969-12-31T23:59:59.999999Z',
    nanos: '1970-01-01T00:00:00.000000001Z',
    day: '1969-12-31',
    written: '1969-12-31T23:30:00Z',
  });
});
