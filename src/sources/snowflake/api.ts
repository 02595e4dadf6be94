import { type KeyObject, randomUUID } from 'node:crypto';
import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault } from '../../fault.ts';
import type { SnowflakeConnection } from './config.ts';
import { faultOf, timeoutFault, unreachableFault } from './faults.ts';
import { fingerprintOf, signToken } from './key.ts';
import { type ApiReply, parseReply, type ResultLayout, resultLayoutOf, rowsOf } from './reply.ts';

export interface Statement {
  readonly text: string;
  /** One for each `?`. */
  readonly bindings?: readonly { readonly type: string; readonly value: string }[];
}

export interface Finished {
  readonly layout: ResultLayout;
  /** Partition 0. */
  readonly rows: unknown[][];
}

const ATTEMPTS = 6;
const REQUEST_TIMEOUT_MS = 120_000;
/** How long an abort waits for a handle, and then for its statement to be cancelled. */
const GRACE_MS = 2000;
/** Snowflake ends a statement at its timeout; this is for when it does not say so. */
const TIMEOUT_MARGIN_MS = 60_000;
/** The smallest partitions that Snowflake offers, in MB. */
const PARTITION_MB = 16;

function isWorthRetrying({ status }: ApiReply): boolean {
  return status === 429 || status >= 500;
}

function isRunning({ status }: ApiReply): boolean {
  return status === 202 || status === 429;
}

function hasExpired({ status, code, sqlState }: ApiReply): boolean {
  return status === 404 || (status === 422 && (code === '000709' || sqlState === '02000'));
}

async function pause(ms: number, signal: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}

/** Snowflake's SQL API, version 2. */
export class SqlApi {
  readonly #connection: SnowflakeConnection;
  readonly #key: KeyObject;
  readonly #url: string;

  constructor(connection: SnowflakeConnection, key: KeyObject) {
    const base = connection.url ?? `https://${connection.account.replaceAll('_', '-')}.snowflakecomputing.com`;
    this.#connection = connection;
    this.#key = key;
    this.#url = `${base.replace(/\/+$/, '')}/api/v2/statements`;
  }

  async run(statement: Statement, signal: AbortSignal): Promise<Finished> {
    const accepted = await this.#submit(statement, signal);
    const handle = accepted.statementHandle;
    const reply = accepted.status === 202 ? await this.#await(handle, signal) : accepted;
    return this.#finished(handle, reply);
  }

  /** A statement that has finished; `undefined` once its result has expired. */
  async reopen(handle: string, signal: AbortSignal): Promise<Finished | undefined> {
    const reply = await this.#get(handle, '', signal);
    return hasExpired(reply) ? undefined : this.#finished(handle, reply);
  }

  /** `undefined` once the result has expired. */
  async partition(layout: ResultLayout, index: number, signal: AbortSignal): Promise<unknown[][] | undefined> {
    const reply = await this.#get(layout.handle, `?partition=${index}`, signal);
    if (hasExpired(reply)) return undefined;
    if (reply.status !== 200) throw this.#fault(reply);
    return rowsOf(layout, index, reply);
  }

  #finished(handle: string, reply: ApiReply): Finished {
    if (reply.status !== 200) throw this.#fault(reply);
    const layout = resultLayoutOf(handle, reply);
    return { layout, rows: rowsOf(layout, 0, reply) };
  }

  #fault(reply: ApiReply): Fault {
    return faultOf(reply, this.#connection, fingerprintOf(this.#key));
  }

  /** Asynchronous, and with a grace after an abort, because only a statement whose handle is known can be cancelled. */
  async #submit({ text, bindings }: Statement, signal: AbortSignal): Promise<ApiReply> {
    const { timeout, warehouse, role, database, schema } = this.#connection;
    const body = JSON.stringify({
      statement: text,
      bindings: bindings?.length ? Object.fromEntries(bindings.map((value, index) => [index + 1, value])) : undefined,
      timeout: Math.ceil(timeout / 1000),
      warehouse,
      role,
      database,
      schema,
      parameters: { timezone: 'UTC', query_tag: 'headgate', client_result_chunk_size: PARTITION_MB },
    });
    const path = `?async=true&requestId=${randomUUID()}`;
    const late = new AbortController();
    using _ = addAbortListener(signal, () => setTimeout(() => late.abort(), GRACE_MS).unref());
    return await this.#persist(signal, (isRepeat) =>
      this.#send('POST', isRepeat ? `${path}&retry=true` : path, late.signal, body),
    );
  }

  async #await(handle: string, signal: AbortSignal): Promise<ApiReply> {
    const start = Date.now();
    try {
      for (;;) {
        const reply = await this.#get(handle, '', signal);
        if (isWorthRetrying(reply) && !isRunning(reply)) throw this.#fault(reply);
        if (!isRunning(reply)) return reply;
        const waited = Date.now() - start;
        if (waited > this.#connection.timeout + TIMEOUT_MARGIN_MS) throw timeoutFault();
        await pause(Math.min(10 + waited / 4, 5000), signal);
      }
    } catch (error) {
      // Nobody will read it, and the warehouse bills while it runs. If this fails too, its timeout ends it.
      const path = `/${encodeURIComponent(handle)}/cancel`;
      await this.#send('POST', path, AbortSignal.timeout(GRACE_MS)).catch(() => undefined);
      throw error;
    }
  }

  #get(handle: string, query: string, signal: AbortSignal): Promise<ApiReply> {
    return this.#persist(signal, () => this.#send('GET', `/${encodeURIComponent(handle)}${query}`, signal));
  }

  /** Rides out a few seconds of 429s, 5xx and broken connections. Longer trouble is the caller's to wait for. */
  async #persist(signal: AbortSignal, send: (isRepeat: boolean) => Promise<ApiReply>): Promise<ApiReply> {
    signal.throwIfAborted();
    for (let attempt = 1; ; attempt++) {
      try {
        const reply = await send(attempt > 1);
        if (!isWorthRetrying(reply) || attempt === ATTEMPTS) return reply;
      } catch (error) {
        signal.throwIfAborted();
        if (attempt === ATTEMPTS) throw unreachableFault(this.#url, error);
      }
      await pause(50 * 2 ** attempt * (0.5 + Math.random()), signal);
    }
  }

  async #send(method: 'GET' | 'POST', path: string, signal: AbortSignal, body?: string): Promise<ApiReply> {
    const response = await fetch(this.#url + path, {
      method,
      body,
      redirect: 'manual',
      signal: AbortSignal.any([signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
      headers: {
        authorization: `Bearer ${signToken(this.#connection, this.#key)}`,
        'x-snowflake-authorization-token-type': 'KEYPAIR_JWT',
        accept: 'application/json',
        'content-type': 'application/json',
        'user-agent': 'headgate',
      },
    });
    return parseReply(response.status, await response.text());
  }
}
