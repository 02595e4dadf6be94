import { gzipSync, zstdCompressSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import { parquetWriteBuffer } from 'hyparquet-writer';
import type { Dice } from './dice.ts';

/** Each is named after its Braze data type, and has a folder and a queue of that name. */
export const SYNCS = ['attributes', 'events'] as const;

/** Every row of the workload has a serial number, which it carries to the destination. */
export interface PlannedFile {
  readonly sync: (typeof SYNCS)[number];
  readonly name: string;
  readonly firstSerial: number;
  readonly rows: number;
  readonly format: Format;
  /** How often its event is published. */
  readonly events: 0 | 1 | 2;
}

type Row = { external_id: string; payload: string };

const csv = (rows: Row[]): Buffer => Buffer.from(stringify(rows, { header: true }));
const jsonLines = (rows: Row[]): Buffer => Buffer.from(rows.map((row) => `${JSON.stringify(row)}\n`).join(''));

function parquet(rows: Row[]): Buffer {
  const columnData = (['external_id', 'payload'] as const).map((name) => ({
    name,
    data: rows.map((row) => row[name]),
  }));
  return Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 7000 }));
}

const WRITERS = {
  csv,
  jsonl: jsonLines,
  parquet,
  'csv.gz': (rows: Row[]): Buffer => gzipSync(csv(rows)),
  'jsonl.zst': (rows: Row[]): Buffer => zstdCompressSync(jsonLines(rows)),
};
type Format = keyof typeof WRITERS;
const FORMATS = Object.keys(WRITERS) as Format[];

const BAD_EVERY = 997;
// A user's three rows lie this far apart, which is close enough for them to race each other.
const STRIDE = 100;
const ROWS_PER_USER = 3;

/** Its payload is not JSON, so it must be rejected. */
export function isBad(serial: number): boolean {
  return serial % BAD_EVERY === 0;
}

/** The serial of the first row of this row's user. No two files share a user. */
export function userOf({ firstSerial }: PlannedFile, serial: number): number {
  const place = (serial - firstSerial) % (STRIDE * ROWS_PER_USER);
  return serial - place + (place % STRIDE);
}

export function serialsOf({ firstSerial, rows }: PlannedFile): number[] {
  return Array.from({ length: rows }, (_, index) => firstSerial + index);
}

export function bytesOf(file: PlannedFile): Buffer {
  const payloadOf = (serial: number): object =>
    file.sync === 'events' ? { name: 'seen', time: '2026-01-01T00:00:00Z', properties: { serial } } : { serial };
  return WRITERS[file.format](
    serialsOf(file).map((serial) => ({
      external_id: `u${userOf(file, serial)}`,
      payload: isBad(serial) ? '{"cut' : JSON.stringify(payloadOf(serial)),
    })),
  );
}

/** One file in ten is twenty times the size of the others, one loses its event, and two get it twice. */
export function planFiles(count: number, rows: number, dice: Dice): PlannedFile[] {
  const indexes = Array.from({ length: count }, (_, index) => index);
  const weights = dice.shuffled(indexes).map((index) => (index % 10 === 0 ? 20 : 1));
  const events = dice.shuffled(indexes).map((index) => ([0, 2, 2] as const)[index % 10] ?? 1);
  const sum = (part: readonly number[]): number => part.reduce((total, weight) => total + weight, 0);
  const startOf = (index: number): number => Math.round((rows * sum(weights.slice(0, index))) / sum(weights));
  return indexes.map((index) => {
    const sync = SYNCS[index % SYNCS.length] as PlannedFile['sync'];
    const format = FORMATS[index % FORMATS.length] as Format;
    const [firstSerial, end] = [startOf(index), startOf(index + 1)];
    const name = `${sync}/${index}.${format}`;
    return { sync, name, format, firstSerial, rows: end - firstSerial, events: events[index] ?? 1 };
  });
}
