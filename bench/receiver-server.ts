import type { AddressInfo } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { type RateLimit, RateWindows } from '../standins/braze/rate-limit.ts';
import { bareHttpServer, type Respond } from './bare-http.ts';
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
function check(body: string): void {
  const json: Values = JSON.parse(Buffer.from(body, 'latin1').toString());
  for (const record of Object.values(json).find(Array.isArray) ?? [json]) {
    const [n = 0] = marksIn(JSON.stringify(record));
    const { payload, external_id, id, user_id, event, ...columns } = rowOf(expected.data, n);
    const arrived: Values = event ? record.properties : record;
    tally.checked += 1;
    if (Object.entries(payload ?? columns).some(([name, value]) => !isDeepStrictEqual(arrived[name], value)))
      tally.wrong += 1;
  }
}

function count(body: string): void {
  tally.lastAt = Date.now();
  tally.firstAt ||= tally.lastAt;
  for (const n of marksIn(body)) {
    if (seen[n]) tally.repeats += 1;
    else tally.distinct += 1;
    seen[n] = 1;
  }
  if (tally.requests % CHECK_EVERY === 1) check(body);
}

function answer(method: string, body: string, respond: Respond): void {
  if (method === 'GET') return void respond(200, CATALOGS);
  // `start` tests the keys with a request that holds no row.
  if (!body.includes(MARK.prefix)) return void respond(400, '{"message":"No rows"}');
  const { rateLimit, latencyMs } = expected;
  const { allowed = true, headers } = (rateLimit && windows.admit('', rateLimit)) ?? {};
  tally.requests += 1;
  if (allowed) count(body);
  else tally.refused += 1;
  const reply = (): void =>
    respond(allowed ? 201 : 429, allowed ? '{"message":"success"}' : '{"message":"Too many requests"}', headers);
  if (latencyMs) setTimeout(reply, latencyMs);
  else reply();
}

process.on('disconnect', () => process.exit());
process.on('message', (message: Expectation | 'tally') => {
  if (message !== 'tally') {
    [expected, seen, windows] = [message, new Uint8Array(message.data.rows + 1), new RateWindows()];
    tally = { distinct: 0, repeats: 0, checked: 0, wrong: 0, requests: 0, refused: 0, firstAt: 0, lastAt: 0 };
  }
  process.send?.(tally);
});
const server = bareHttpServer(answer).listen(0, '127.0.0.1', () =>
  process.send?.((server.address() as AddressInfo).port),
);
