import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Listener, listenOnLoopback } from '../listen.ts';
import { type Endpoint, type Permission, type Reply, refusal } from './endpoint.ts';
import { InFlight } from './in-flight.ts';
import type { JsonObject } from './json.ts';
import { type RateLimit, RateWindows } from './rate-limit.ts';
import { type BrazeRequest, endpointOf, jsonOf, readRequest } from './request.ts';
import { type Applied, type CanvasState, type CatalogFields, Workspace } from './workspace.ts';

export type { Profile } from './profiles.ts';
export type { Applied, Braze, BrazeRequest };

const MAX_BODY_BYTES = 4 * 1024 * 1024;

/** What the client gets instead of Braze's reply. With `applied: true` the request takes effect first. */
export type Interception = (Reply | { readonly connection: 'hang' | 'reset' }) & { readonly applied?: boolean };

/** Sees each request before any check. Returning nothing lets it through. */
export type Intercept = (request: BrazeRequest) => Interception | undefined | Promise<Interception | undefined>;

export interface BrazeOptions {
  /** A key with every permission. */
  readonly apiKey?: string;
  readonly catalogs?: Readonly<Record<string, CatalogFields>>;
  readonly canvases?: Readonly<Record<string, CanvasState>>;
  readonly rateLimit?: RateLimit;
  readonly latencyMs?: number;
  /** False leaves `requests` empty. */
  readonly keepLog?: boolean;
  /** False checks every object but stores none; `onApplied` still sees them. */
  readonly keepState?: boolean;
  readonly onApplied?: (applied: Applied) => void;
}

/** A strict stand-in for Braze's REST API. Its public fields can be changed while it runs. */
class Braze extends Workspace {
  url = '';
  readonly apiKey: string;
  readonly apiKeys = new Map<string, readonly Permission[] | 'all'>();
  readonly requests: BrazeRequest[] = [];
  rateLimit: RateLimit | undefined;
  latencyMs: number;
  intercept: Intercept | undefined;
  readonly #keepLog: boolean;
  readonly #windows = new RateWindows();
  readonly #inFlight = new InFlight();
  #listener: Listener | undefined;

  constructor(options: BrazeOptions) {
    super();
    this.apiKey = options.apiKey ?? 'braze-stand-in-key';
    this.apiKeys.set(this.apiKey, 'all');
    for (const [name, fields] of Object.entries(options.catalogs ?? {})) this.addCatalog(name, fields);
    for (const [id, state] of Object.entries(options.canvases ?? {})) this.canvases.set(id, state);
    this.rateLimit = options.rateLimit;
    this.latencyMs = options.latencyMs ?? 0;
    this.keepState = options.keepState ?? true;
    this.onApplied = options.onApplied;
    this.#keepLog = options.keepLog ?? true;
  }

  /** How often a user or item arrived while a client still waited on another request that held it. */
  get overlaps(): number {
    return this.#inFlight.overlaps;
  }

  async listen(): Promise<void> {
    const server = createServer({ keepAliveTimeout: 60_000 }, (incoming, response) => this.#serve(incoming, response));
    this.#listener = await listenOnLoopback(server);
    this.url = `http://127.0.0.1:${this.#listener.port}`;
  }

  async close(): Promise<void> {
    await this.#listener?.close();
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const closed = once(response, 'close');
    const request = await readRequest(incoming).catch(() => undefined);
    if (!request) return; // The client went away in the middle of its body.
    if (this.#keepLog) this.requests.push(request);
    const endpoint = endpointOf(request);
    const json = jsonOf(request);
    closed.then(this.#inFlight.enter((json && endpoint?.subjects(json)) ?? []));

    const interception = await this.intercept?.(request);
    if (interception?.applied) this.#answer(request, endpoint, json);
    const outcome = interception ?? this.#answer(request, endpoint, json);
    if (this.latencyMs > 0) await sleep(this.latencyMs);
    if ('status' in outcome) {
      request.status = outcome.status;
      response.writeHead(outcome.status, { 'content-type': 'application/json', ...outcome.headers });
      response.end(typeof outcome.body === 'string' ? outcome.body : JSON.stringify(outcome.body));
    } else if (outcome.connection === 'reset') {
      incoming.socket.resetAndDestroy();
    }
  }

  #answer(request: BrazeRequest, endpoint: Endpoint | undefined, json: JsonObject | undefined): Reply {
    if (!endpoint) return refusal(404, 'Invalid URL');
    const permissions = this.apiKeys.get(/^Bearer (.+)$/.exec(request.headers.authorization ?? '')?.[1] ?? '');
    if (!permissions) return refusal(401, 'Invalid API key');
    if (permissions !== 'all' && !permissions.includes(endpoint.permission)) return refusal(403, 'Access Denied');
    const admission = this.rateLimit && this.#windows.admit(endpoint.budget, this.rateLimit);
    const reply =
      admission?.allowed === false ? refusal(429, 'API rate limit exceeded') : this.#handle(request, endpoint, json);
    return { ...reply, headers: admission?.headers };
  }

  #handle({ method, headers, body }: BrazeRequest, endpoint: Endpoint, json: JsonObject | undefined): Reply {
    if (method !== 'GET' && !/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
      return refusal(415, 'Content-Type must be application/json');
    }
    if (Buffer.byteLength(body) > MAX_BODY_BYTES) return refusal(413, 'Request Entity Too Large');
    return json
      ? endpoint.handle(json, this)
      : refusal(400, 'Error while parsing request body. Please check your syntax.');
  }
}

export async function startBraze(options: BrazeOptions = {}): Promise<Braze> {
  const braze = new Braze(options);
  await braze.listen();
  return braze;
}
