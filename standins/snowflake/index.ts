import { generateKeyPairSync } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import type { Json } from '@duckdb/node-api';
import { type Listener, listenOnLoopback } from '../listen.ts';
import { Account } from './account.ts';
import { Engine, type Result } from './engine.ts';
import { malformed, Refusal } from './refusal.ts';
import { type Reply, replyOf, Statement, unknownHandle } from './statement.ts';
import { compile, parseSubmission } from './submission.ts';

export type { Snowflake };

interface SnowflakeRequest {
  readonly kind: 'submit' | 'poll' | 'partition' | 'cancel';
  readonly handle: string;
  readonly query: URLSearchParams;
  readonly body: string;
}

/** What the client gets instead of Snowflake's reply. */
type Interception = Reply | 'reset';

/** Sees each signed-in request. Returning nothing lets it through; `answer` carries it out and gives its reply. */
type Intercept = (
  request: SnowflakeRequest,
  answer: () => Promise<Reply>,
) => Interception | undefined | Promise<Interception | undefined>;

interface SnowflakeOptions {
  /** The most rows in a partition. Default: as many as fit the size that the client asks for. */
  readonly partitionRows?: number;
  /** How many polls of each statement get 202, even if it has finished. */
  readonly polls?: number;
}

const NAMES = { user: 'SVC_HEADGATE', role: 'HEADGATE', warehouse: 'WH', database: 'PROD', schema: 'PUBLIC' } as const;
const ROUTE = /^(?:POST \/api\/v2\/statements(?:\/([\w-]+)\/cancel)?|GET \/api\/v2\/statements\/([\w-]+))$/;

async function readRequest(incoming: IncomingMessage): Promise<SnowflakeRequest> {
  const { pathname, searchParams: query } = new URL(incoming.url ?? '', 'http://127.0.0.1');
  const body = await readText(incoming);
  const [route, cancelled, read] = ROUTE.exec(`${incoming.method} ${pathname}`) ?? [];
  if (!route) throw new Refusal(404, '390404', 'Not found');
  if (!incoming.headers['user-agent']) throw malformed('User-Agent is required');
  if (body && incoming.headers['content-type'] !== 'application/json')
    throw new Refusal(415, '', 'Unsupported media type');
  if (read) return { kind: query.has('partition') ? 'partition' : 'poll', handle: read, query, body };
  return { kind: cancelled ? 'cancel' : 'submit', handle: cancelled ?? '', query, body };
}

/** A stand-in for Snowflake's SQL API, on DuckDB. Its public fields can be changed while it runs. */
class Snowflake extends Account {
  url = '';
  /** Every statement that came through the API, oldest first. */
  readonly statements: Statement[] = [];
  partitionRows: number;
  polls: number;
  /** This many of the next requests get 429. */
  throttle = 0;
  intercept: Intercept | undefined;
  readonly #engine: Engine;
  readonly #folder = mkdtempSync(join(tmpdir(), 'headgate-snowflake-'));
  readonly #keyFile = join(this.#folder, 'key.p8');
  #listener: Listener | undefined;

  constructor(engine: Engine, { partitionRows = Number.POSITIVE_INFINITY, polls = 0 }: SnowflakeOptions) {
    super();
    this.#engine = engine;
    this.partitionRows = partitionRows;
    this.polls = polls;
    const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    writeFileSync(this.#keyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }), { mode: 0o600 });
    this.users.set(NAMES.user, {
      publicKey: publicKey.export({ type: 'spki', format: 'der' }).toString('base64'),
      roles: [NAMES.role],
    });
    this.roles.set(NAMES.role, { warehouses: [NAMES.warehouse] });
  }

  /** An entry for a config's `sources`. */
  get connection(): typeof NAMES & { type: 'snowflake'; account: string; privateKeyPath: string; url: string } {
    return {
      type: 'snowflake',
      account: this.name.toLowerCase(),
      ...NAMES,
      privateKeyPath: this.#keyFile,
      url: this.url,
    };
  }

  /** Runs statements as an administrator, at first in PROD.PUBLIC, and returns the last one's rows. */
  sql(text: string): Promise<Record<string, Json>[]> {
    return this.#engine.administer(text);
  }

  /** Forgets every result so far, as Snowflake does after a day. */
  expire(): void {
    for (const statement of this.statements) statement.expire();
  }

  async listen(): Promise<void> {
    const server = createServer({ keepAliveTimeout: 60_000 }, (incoming, response) => this.#serve(incoming, response));
    this.#listener = await listenOnLoopback(server);
    this.url = `http://127.0.0.1:${this.#listener.port}`;
  }

  async close(): Promise<void> {
    await this.#listener?.close();
    await Promise.all(this.statements.map(({ settled }) => settled));
    this.#engine.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = await this.#reply(incoming).catch((error: Error) =>
      replyOf(error instanceof Refusal ? error : new Refusal(500, '000603', error.message)),
    );
    if (reply === 'reset') return void response.destroy();
    const { status, body } = reply;
    const isGzipped = Buffer.isBuffer(body);
    response.writeHead(status, {
      'content-type': 'application/json',
      ...(isGzipped && { 'content-encoding': 'gzip' }),
    });
    response.end(isGzipped ? body : JSON.stringify(body));
  }

  async #reply(incoming: IncomingMessage): Promise<Interception> {
    const request = await readRequest(incoming);
    const user = this.signIn(incoming.headers.authorization, incoming.socket.remoteAddress ?? '');
    if (this.throttle > 0) {
      this.throttle--;
      throw new Refusal(429, '390505', 'Too many requests.');
    }
    let reply: Promise<Reply> | undefined;
    const answer = (): Promise<Reply> => {
      reply ??= this.#answer(request, user);
      return reply;
    };
    return (await this.intercept?.(request, answer)) ?? answer();
  }

  async #answer(request: SnowflakeRequest, user: string): Promise<Reply> {
    const { kind, handle, query } = request;
    if (kind === 'submit') {
      const statement = this.#repeated(query) ?? this.#start(request, user);
      return query.get('async') === 'true' ? statement.accepted() : statement.poll(null);
    }
    const statement = this.statements.findLast((known) => known.handle === handle && known.user === user);
    if (!statement) throw unknownHandle(handle);
    return kind === 'cancel' ? statement.cancel() : statement.poll(query.get('partition'));
  }

  #repeated(query: URLSearchParams): Statement | undefined {
    if (query.get('retry') !== 'true') return undefined;
    return this.statements.findLast(({ requestId }) => requestId !== null && requestId === query.get('requestId'));
  }

  #start({ body, query }: SnowflakeRequest, user: string): Statement {
    const submission = parseSubmission(body);
    const session = this.sessionOf(user, submission);
    const run = async (): Promise<Result> =>
      this.#engine.query({
        sql: compile(submission, session),
        database: submission.database,
        schema: submission.schema,
        partitionRows: this.partitionRows,
        partitionBytes: submission.parameters.client_result_chunk_size * 1_000_000,
      });
    const statement = new Statement({ requestId: query.get('requestId'), user, submission }, this.polls, run);
    this.statements.push(statement);
    return statement;
  }
}

export async function startSnowflake(options: SnowflakeOptions = {}): Promise<Snowflake> {
  const snowflake = new Snowflake(await Engine.start(), options);
  await snowflake.sql(`CREATE DATABASE ${NAMES.database}`);
  await snowflake.listen();
  return snowflake;
}
