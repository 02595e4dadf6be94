import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { InFlight } from './in-flight.ts';
import { isObject, type JsonObject, parseExact } from './json.ts';
import { type Listener, listenOnLoopback } from './listen.ts';

export interface ApiRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  /** Unset until it is answered; never set after a hang or a reset. */
  status?: number;
}

export interface Reply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** A string is sent as it is, anything else as JSON. */
  readonly body?: unknown;
}

/** What the client gets instead of the service's reply. With `applied: true` the request takes effect first. */
export type Interception = (Reply | { readonly connection: 'hang' | 'reset' }) & { readonly applied?: boolean };

/** Sees each request before any check. Returning nothing lets it through. */
export type Intercept = (request: ApiRequest) => Interception | undefined | Promise<Interception | undefined>;

/** What a test can change while the server runs. */
interface Script {
  readonly intercept: Intercept | undefined;
  readonly latencyMs: number;
}

/** A request that has been read, but has had no effect yet. */
export interface Received {
  /** Names the users or items that it would change. */
  readonly subjects: string[];
  apply(): Reply;
}

export interface ApiServer extends Listener {
  readonly inFlight: InFlight;
}

export function refusal(status: number, message: string): Reply {
  return { status, body: { message } };
}

export function declaresJson({ headers }: ApiRequest): boolean {
  return /^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '');
}

/** Undefined when the body is not a JSON object. */
export function jsonOf({ method, body }: ApiRequest): JsonObject | undefined {
  if (method === 'GET') return {};
  try {
    const json = parseExact(body);
    return isObject(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

/** Serves a JSON API on loopback, and fails on cue. */
export async function serveApi(script: Script, receive: (request: ApiRequest) => Received): Promise<ApiServer> {
  const inFlight = new InFlight();

  async function respond(request: ApiRequest, response: ServerResponse): Promise<void> {
    const { subjects, apply } = receive(request);
    response.on('close', inFlight.enter(subjects));
    const interception = await script.intercept?.(request);
    if (interception?.applied) apply();
    const outcome = interception ?? apply();
    if (script.latencyMs > 0) await sleep(script.latencyMs);
    if ('status' in outcome) {
      request.status = outcome.status;
      response.writeHead(outcome.status, { 'content-type': 'application/json', ...outcome.headers });
      response.end(typeof outcome.body === 'string' ? outcome.body : JSON.stringify(outcome.body));
    } else if (outcome.connection === 'reset') {
      response.socket?.resetAndDestroy();
    }
  }

  function read(incoming: IncomingMessage, response: ServerResponse): void {
    const { method = '', url: path = '', headers } = incoming;
    const chunks: Buffer[] = [];
    incoming.on('data', (chunk: Buffer) => chunks.push(chunk));
    incoming.on('end', () => respond({ method, path, headers, body: Buffer.concat(chunks).toString() }, response));
  }

  return { ...(await listenOnLoopback(createServer({ keepAliveTimeout: 60_000 }, read))), inFlight };
}
