import { availableParallelism, cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import type { Case } from './case.ts';
import { commands, listing, memory } from './cases/footprint.ts';
import { changesOnly, files, rateLimited, snowflake } from './cases/http.ts';
import { table } from './cases/postgres.ts';
import { idle, latency, manyFiles } from './cases/small-files.ts';
import { Stage } from './stage.ts';

const MILLION = 1_000_000;

const CASES: Record<string, Case> = {
  csv: files({ shape: 'narrow', rows: MILLION }),
  jsonl: files({ shape: 'narrow', rows: MILLION, format: 'jsonl' }),
  parquet: files({ shape: 'narrow', rows: MILLION, format: 'parquet' }),
  gzip: files({ shape: 'narrow', rows: MILLION, format: 'csv.gz' }),
  'wide-unicode': files({ shape: 'unicode', rows: 300_000 }),
  columns: files({ shape: 'flat', rows: MILLION, to: 'columns' }),
  small: files({ shape: 'narrow', rows: 10_000 }),
  'rate-limit': rateLimited,
  append: table('append'),
  upsert: table('upsert'),
  'upsert-existing': table('upsert', { isFilled: true }),
  'many-files': manyFiles,
  latency,
  idle,
  memory,
  commands,
  events: files({ shape: 'event', rows: 500_000, to: 'events' }),
  catalog: files({ shape: 'item', rows: 500_000, to: 'catalog' }),
  deletes: files({ shape: 'id', rows: 500_000, to: 'user-deletes' }),
  'hcl-cdp': files({ shape: 'click', rows: 50_000, to: 'cdp' }),
  snowflake,
  'changes-only': changesOnly,
  'all-rejected': files({ shape: 'broken', rows: 200_000 }),
  'same-user': files({ shape: 'same-user', rows: 10_000 }),
  'postgres-ledger': files({ shape: 'narrow', rows: MILLION, hasPostgresLedger: true }),
  'parquet-parts': files({ shape: 'narrow', rows: MILLION, format: 'parquet', parts: 200 }),
  listing,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
    seed: { type: 'string', default: '1' },
  },
});
const options = { rounds: Number(values.rounds), scale: Number(values.scale), seed: Number(values.seed) };
const names = positionals.length > 0 ? positionals : Object.keys(CASES);
if (names.some((name) => !Object.hasOwn(CASES, name)) || Object.values(options).some((value) => !(value > 0))) {
  console.error(
    `Usage: npm run bench -- [--rounds 3] [--scale 1] [--seed 1] [CASE...]\nCases: ${Object.keys(CASES).join(' ')}`,
  );
  process.exit(2);
}

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${machine}, Node ${process.versions.node}. Medians of ${options.rounds} rounds.`);
for (const name of names) {
  await using stage = await Stage.open();
  const [summary, ...lines] = await (CASES[name] as Case)(stage, options);
  console.log([`\n${name}: ${summary}`, ...lines].join('\n  '));
}
