import { randomUUID } from 'node:crypto';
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
import { isText, type JsonObject } from '../json.ts';
import { flawOf, type Tenant } from './event.ts';

export type { HclCdp };

const PATH = '/v3/data';

interface HclCdpOptions extends Partial<Tenant> {
  readonly latencyMs?: number;
  /** Checks and counts every event, but leaves `events` and `requests` empty. */
  readonly countOnly?: boolean;
}

interface AcceptedEvent {
  /** As given in the reply. */
  readonly id: string;
  /** A number that a double would change is a `JSON.rawJSON`. */
  readonly body: JsonObject;
}

/** A strict stand-in for HCL CDP's ingestion API. Its public fields can be changed while it runs. */
class HclCdp implements Tenant {
  /** The whole endpoint. */
  url = '';
  apiKey = 'hcl-stand-in-api-key';
  passKey = 'hcl-stand-in-pass-key';
  primaryIdentifier: string;
  identifierInProperties: boolean;
  latencyMs: number;
  intercept: Intercept | undefined;
  /** How many events it has accepted. Nothing is de-duplicated. */
  count = 0;
  readonly events: AcceptedEvent[] = [];
  readonly requests: ApiRequest[] = [];
  readonly #countOnly: boolean;
  #server: ApiServer | undefined;

  constructor(options: HclCdpOptions) {
    this.primaryIdentifier = options.primaryIdentifier ?? 'identity';
    this.identifierInProperties = options.identifierInProperties ?? false;
    this.latencyMs = options.latencyMs ?? 0;
    this.#countOnly = options.countOnly ?? false;
  }

  /** How often a user's event arrived while a client still waited on another of theirs. */
  get overlaps(): number {
    return this.#server?.inFlight.overlaps ?? 0;
  }

  async listen(): Promise<void> {
    this.#server = await serveApi(this, (request) => this.#receive(request));
    this.url = `http://127.0.0.1:${this.#server.port}${PATH}`;
  }

  async close(): Promise<void> {
    await this.#server?.close();
  }

  #receive(request: ApiRequest): Received {
    if (!this.#countOnly) this.requests.push(request);
    const body = jsonOf(request);
    const user = body?.[this.primaryIdentifier];
    return { subjects: isText(user) ? [user] : [], apply: () => this.#answer(request, body) };
  }

  #answer(request: ApiRequest, body: JsonObject | undefined): Reply {
    const { method, path, headers } = request;
    if (path !== PATH) return refusal(404, 'Not Found');
    if (method !== 'POST') return refusal(405, 'Method Not Allowed');
    if (headers['x-api-key'] !== this.apiKey || headers['x-api-passkey'] !== this.passKey) {
      return refusal(401, 'Unauthorized');
    }
    if (!declaresJson(request)) return refusal(415, 'Content-Type must be application/json');
    if (!body) return refusal(400, 'The body must be one JSON object');
    const flaw = flawOf(body, this);
    if (flaw) return refusal(400, flaw);
    const id = randomUUID();
    this.count += 1;
    if (!this.#countOnly) this.events.push({ id, body });
    return { status: 200, body: { message: 'Data Processed successfully', id } };
  }
}

export async function startHclCdp(options: HclCdpOptions = {}): Promise<HclCdp> {
  const cdp = new HclCdp(options);
  await cdp.listen();
  return cdp;
}
