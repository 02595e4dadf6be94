import { postgres } from '../../src/destinations/postgres/index.ts';
import { formatSettings } from '../../src/formats/settings.ts';
import { bodyOf } from '../../src/prepare/bodies.ts';
import { openContent } from '../../src/prepare/content.ts';
import { fieldsSchema } from '../../src/prepare/field-settings.ts';
import { Preparation } from '../../src/prepare/preparation.ts';
import { survey } from '../../src/prepare/survey.ts';
import { bytesInMemory } from '../../src/rows/bytes.ts';
import { START } from '../../src/rows/input.ts';

export const { signal: never } = new AbortController();

/** `input` is CSV, JSON Lines, or a query's result. */
export function reading(input, { fields = {}, reference } = {}) {
  const contentOf = (text) =>
    typeof text === 'string'
      ? {
          name: text.startsWith('{') ? 'a.jsonl' : 'a.csv',
          format: formatSettings.parse({}),
          bytes: bytesInMemory(Buffer.from(text)),
        }
      : text;
  const plan = { fields: fieldsSchema.parse(fields), hashSalt: 'pepper', isReplay: false };
  const surveyOf = async (text) => survey(await openContent(contentOf(text), () => true), plan);
  return {
    surveyor: { input: () => surveyOf(input), reference: async () => reference && surveyOf(reference) },
    async prepare(encoderPlan) {
      const preparation = await Preparation.open(contentOf(input), { ...plan, destination: 'postgres', encoderPlan });
      const chunks = await Array.fromAsync(preparation.read(START, 10_000));
      return { encoder: preparation.encoder, chunks: chunks.map((chunk) => preparation.prepare(chunk)) };
    },
  };
}

let runs = 0;

/** Opens a run, as an attempt does. `write` sends every row, and gives the rejects. */
export async function open(destination, input, { fields, reference, told = [], ...load } = {}) {
  const { surveyor, prepare } = reading(input, { fields, reference });
  const tellOnce = async (things, word) => told.push(word([...things.values()]).text);
  const run = `run${String(++runs).padStart(5, '0')}`;
  const { plan, writer } = await destination.open(
    { run, file: 'a.csv', modifiedAt: 0, surveyor, tellOnce, ...load },
    never,
  );
  const { chunks } = await prepare(plan);
  async function write() {
    const rejects = chunks.flatMap((chunk) => chunk.rejects);
    for (const { rows, records } of chunks.filter(({ rows }) => rows.length > 0)) {
      const reply = await writer.write({ group: '', rows, bodies: records.map(({ body }) => bodyOf(body)) }, never);
      if (reply.kind !== 'judged') throw reply.fault;
      for (const [index, problem] of reply.rejected) rejects.push({ row: rows[index], ...problem });
    }
    return rejects.sort((a, b) => a.row - b.row);
  }
  return { writer, write };
}

export async function load(destination, input, options) {
  const { writer, write } = await open(destination, input, options);
  const rejects = await write();
  await writer.finish(never);
  return rejects;
}

export function targetOf(settings) {
  return postgres.target.parse({ table: 't', ...settings });
}
