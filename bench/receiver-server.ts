import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { type RateLimit, RateWindows } from '../standins/braze/rate-limit.ts';
import { listenOnLoopback } from '../standins/listen.ts';
import { CATALOG_FIELDS, type DataSet, MARK, rowOf, type Values } from './rows.ts';

export interface Expectation {
  readonly data: DataSet;
  readonly latencyMs?: number;
  readonly rateLimit?: RateLimit;
}

export interface Tally {
  distinct: number;
  repeats: number;
  /** Of the rows whose values were checked. */
  checked: number;
  wrong: number;
  requests: number;
  refused: number;
  firstAt: number;
  lastAt: number;
}

// Checking every value would make this process the bottleneck.
const CHECK_EVERY = 100;
const fields = Object.entries(CATALOG_FIELDS).map(([name, type]) => ({ name, type }));
const CATALOGS = JSON.stringify({ catalogs: [{ name: 'items', fields }] });

let expected: Expectation;
let seen: Uint8Array;
let tally: Tally;
let windows: RateWindows;

function marksIn(text: string): number[] {
  const marks: number[] = [];
  for (let at = text.indexOf(MARK.prefix); at >= 0; at = text.indexOf(MARK.prefix, at)) {
    let n = 0;
    at += MARK.prefix.length;
    for (const end = at + MARK.digits; at < end; at++) n = n * 10 + text.charCodeAt(at) - 48;
    marks.push(n);
  }
  return marks;
}

/** Braze has a list of records in a request, and HCL CDP one event. */
function check(body: Buffer): void {
  const json: Values = JSON.parse(body.toString());
  for (const record of Object.values(json).find(Array.isArray) ?? [json]) {
    const [n = 0] = marksIn(JSON.stringify(record));
    const { payload, external_id, id, user_id, event, ...columns } = rowOf(expected.data, n);
    const arrived: Values = event ? record.properties : record;
    tally.checked += 1;
    if (Object.entries(payload ?? columns).some(([name, value]) => !isDeepStrictEqual(arrived[name], value)))
      tally.wrong += 1;
  }
}

function count(body: Buffer): void {
  tally.lastAt = Date.now();
  tally.firstAt ||= tally.lastAt;
  for (const n of marksIn(body.toString('latin1'))) {
    if (seen[n]) tally.repeats += 1;
    else tally.distinct += 1;
    seen[n] = 1;
  }
  if (tally.requests % CHECK_EVERY === 1) check(body);
}

function answer(request: IncomingMessage, body: Buffer, response: ServerResponse): void {
  if (request.method === 'GET') return void response.end(CATALOGS);
  // `start` tests the keys with a request that holds no row.
  if (!body.includes(MARK.prefix)) return void response.writeHead(400).end('{"message":"No rows"}');
  const { rateLimit, latencyMs } = expected;
  const { allowed = true, headers } = (rateLimit && windows.admit('', rateLimit)) ?? {};
  tally.requests += 1;
  if (allowed) count(body);
  else tally.refused += 1;
  const reply = (): void => {
    response.writeHead(allowed ? 201 : 429, { 'content-type': 'application/json', ...headers });
    response.end(allowed ? '{"message":"success"}' : '{"message":"Too many requests"}');
  };
  if (latencyMs) setTimeout(reply, latencyMs);
  else reply();
}

const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
  const chunks: Buffer[] = [];
  request
    .on('data', (chunk: Buffer) => chunks.push(chunk))
    .on('end', () => answer(request, Buffer.concat(chunks), response));
});
process.on('disconnect', () => process.exit());
process.on('message', (message: Expectation | 'tally') => {
  if (message !== 'tally') {
    [expected, seen, windows] = [message, new Uint8Array(message.data.rows + 1), new RateWindows()];
    tally = { distinct: 0, repeats: 0, checked: 0, wrong: 0, requests: 0, refused: 0, firstAt: 0, lastAt: 0 };
  }
  process.send?.(tally);
});
process.send?.((await listenOnLoopback(server)).port);
