import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { z } from 'zod';
import type { Fault } from '../../src/fault.ts';
import { openFile } from '../../src/formats/open.ts';
import { formatSettings } from '../../src/formats/settings.ts';
import { type BrokenRow, type Bytes, type Chunk, type Position, type Row, START } from '../../src/rows/input.ts';
import { columnKey, type Value } from '../../src/rows/value.ts';

export const SAMPLES = fileURLToPath(new URL('../../../shared/samples/', import.meta.url));
export const NO_SAMPLES = [!existsSync(SAMPLES), 'the folder of sample files is absent'] as const;
export const MB = 2 ** 20;
export const SEED = { seed: 20270102 };

export type Options = z.input<typeof formatSettings> & {
  name?: string;
  known?: string[];
  from?: Position;
  chunkRows?: number;
  wants?: (column: string) => boolean;
};

export interface Result {
  header: readonly string[] | undefined;
  chunks: Chunk[];
  rows: Row[];
  cells: (readonly Value[])[];
  broken: BrokenRow[];
  /** Row number and code of each broken row. */
  rejects: [number, string][];
  fault?: Fault;
}

export function bytesOf(content: string | Uint8Array): Bytes & { reads: [number, number][] } {
  const data = typeof content === 'string' ? Buffer.from(content) : content;
  const reads: [number, number][] = [];
  return {
    size: data.length,
    reads,
    async read(offset, length) {
      if (offset < 0 || length <= 0 || offset + length > data.length) throw new RangeError('read outside the file');
      reads.push([offset, length]);
      return data.subarray(offset, offset + length);
    },
  };
}

/** Reads to the end or to the first error, which it returns. */
export async function attempt(content: string | Uint8Array | Bytes, options: Options = {}): Promise<Result> {
  const { name = 'file', known = [], from = START, chunkRows = 1000, wants = () => true, ...settings } = options;
  const bytes = typeof content === 'string' || content instanceof Uint8Array ? bytesOf(content) : content;
  const chunks: Chunk[] = [];
  let header: Result['header'];
  let fault: Fault | undefined;
  try {
    const input = await openFile(bytes, name, formatSettings.parse(settings), (it) => known.includes(columnKey(it)));
    header = input.header;
    for await (const chunk of input.chunks(from, { chunkRows, wants })) chunks.push(chunk);
  } catch (error) {
    fault = error as Fault;
  }
  const rows = chunks.flatMap((chunk) => chunk.rows);
  const broken = chunks.flatMap((chunk) => chunk.broken);
  const rejects = broken.map((row): [number, string] => [row.number, row.problem.code]);
  return { header, chunks, rows, cells: rows.map((row) => row.cells), broken, rejects, fault };
}

export async function read(content: string | Uint8Array | Bytes, options: Options = {}): Promise<Result> {
  const result = await attempt(content, options);
  if (result.fault) throw result.fault;
  return result;
}

export function refusal(code: string, mention: string | RegExp = '') {
  return { kind: 'fail', code, message: { asymmetricMatch: (text: string) => text.match(mention) !== null } };
}

export const number = (text: string) => ({ kind: 'number', text });
export const json = (text: string) => ({ kind: 'json', text });
export const timestamp = (text: string) => ({ kind: 'timestamp', text });
