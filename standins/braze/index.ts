import {
  type ApiRequest,
  type ApiServer,
  declaresJson,
  type Intercept,
  jsonOf,
  type Received,
  type Reply,
  refusal,
  serveApi,
} from '../api.ts';
import type { JsonObject } from '../json.ts';
import type { Endpoint, Permission } from './endpoint.ts';
import { type RateLimit, RateWindows } from './rate-limit.ts';
import { endpointOf } from './request.ts';
import { type Applied, type CanvasState, type CatalogFields, Workspace } from './workspace.ts';

export type { Profile } from './profiles.ts';
export type { Applied, Braze };

const MAX_BODY_BYTES = 4 * 1024 * 1024;

interface BrazeOptions {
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
  readonly requests: ApiRequest[] = [];
  rateLimit: RateLimit | undefined;
  latencyMs: number;
  intercept: Intercept | undefined;
  readonly #keepLog: boolean;
  readonly #windows = new RateWindows();
  #server: ApiServer | undefined;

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
    return this.#server?.inFlight.overlaps ?? 0;
  }

  async listen(): Promise<void> {
    this.#server = await serveApi(this, (request) => this.#receive(request));
    this.url = `http://127.0.0.1:${this.#server.port}`;
  }

  async close(): Promise<void> {
    await this.#server?.close();
  }

  #receive(request: ApiRequest): Received {
    if (this.#keepLog) this.requests.push(request);
    const endpoint = endpointOf(request);
    const json = jsonOf(request);
    return { subjects: (json && endpoint?.subjects(json)) ?? [], apply: () => this.#answer(request, endpoint, json) };
  }

  #answer(request: ApiRequest, endpoint: Endpoint | undefined, json: JsonObject | undefined): Reply {
    if (!endpoint) return refusal(404, 'Invalid URL');
    const permissions = this.apiKeys.get(/^Bearer (.+)$/.exec(request.headers.authorization ?? '')?.[1] ?? '');
    if (!permissions) return refusal(401, 'Invalid API key');
    if (permissions !== 'all' && !permissions.includes(endpoint.permission)) return refusal(403, 'Access Denied');
    const admission = this.rateLimit && this.#windows.admit(endpoint.budget, this.rateLimit);
    const reply =
      admission?.allowed === false ? refusal(429, 'API rate limit exceeded') : this.#handle(request, endpoint, json);
    return { ...reply, headers: admission?.headers };
  }

  #handle(request: ApiRequest, endpoint: Endpoint, json: JsonObject | undefined): Reply {
    if (request.method !== 'GET' && !declaresJson(request)) {
      return refusal(415, 'Content-Type must be application/json');
    }
    if (Buffer.byteLength(request.body) > MAX_BODY_BYTES) return refusal(413, 'Request Entity Too Large');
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
