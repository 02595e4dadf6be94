import type { IncomingHttpHeaders } from 'node:http';
import { type Dispatcher, Pool } from 'undici';
import { Fault } from '../fault.ts';

interface HttpSettings {
  /** What messages call the service. */
  readonly service: string;
  /** Requests' paths are added to its own. */
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  /** For a whole exchange, from connecting to the reply's last byte. */
  readonly timeoutMs: number;
}

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body?: string | Uint8Array;
}

/** Redirects are not followed. `send` gives a 5xx inside a NoAnswer. */
export interface Answer {
  readonly kind: 'answer';
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** `undefined` where the body is not JSON. */
  readonly json: unknown;
}

/** `retry`: not one byte was sent. `unknown`: the request may have been applied. Either is a writer's Reply. */
export type NoAnswer =
  | { readonly kind: 'retry'; readonly fault: Fault }
  | { readonly kind: 'unknown'; readonly fault: Fault; readonly serverError?: Answer };

const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** Keeps connections to one service. It never repeats a request by itself. */
export class HttpClient {
  readonly #settings: HttpSettings;
  readonly #pool: Pool;
  readonly #basePath: string;

  constructor(settings: HttpSettings) {
    const url = new URL(settings.url);
    this.#settings = settings;
    this.#basePath = url.pathname.replace(/\/+$/, '');
    // With a connection per request in flight, nothing queues here and one reset puts only one request in doubt.
    this.#pool = new Pool(url.origin, { allowH2: false, headersTimeout: 0, bodyTimeout: 0 });
  }

  /** Never throws. */
  send({ method, path, body }: HttpRequest, signal: AbortSignal): Promise<Answer | NoAnswer> {
    const { headers } = this.#settings;
    return new Promise((resolve: (result: Answer | NoAnswer) => void): void => {
      const exchange = new Exchange(this.#settings, signal, resolve);
      if (signal.aborted) {
        exchange.giveUp('cancelled');
        return;
      }
      // Without `reset: false`, undici closes the connection after a DELETE that has a body.
      this.#pool.dispatch(
        { method, path: this.#basePath + path, headers, body, idempotent: false, reset: false },
        exchange,
      );
    });
  }

  close(): Promise<void> {
    return this.#pool.destroy();
  }
}

/** A dispatch handler, because `request()` does not tell whether a failed request had been written. */
class Exchange implements Dispatcher.DispatchHandler {
  readonly #settings: HttpSettings;
  readonly #finish: (result: Answer | NoAnswer) => void;
  readonly #chunks: Buffer[] = [];
  /** Set just before the first byte is written. */
  #controller: Dispatcher.DispatchController | undefined;
  #abandoned: Error | undefined;
  #status = 0;
  #headers: IncomingHttpHeaders = {};
  #bytes = 0;

  constructor(settings: HttpSettings, signal: AbortSignal, resolve: (result: Answer | NoAnswer) => void) {
    const cancel = (): void => this.giveUp('cancelled');
    const timer = setTimeout((): void => this.giveUp(`timed out after ${settings.timeoutMs} ms`), settings.timeoutMs);
    signal.addEventListener('abort', cancel);
    this.#settings = settings;
    this.#finish = (result: Answer | NoAnswer): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', cancel);
      resolve(result);
    };
  }

  giveUp(cause: string): void {
    this.#fail(cause);
    this.#abandoned = new Error(cause);
    this.#controller?.abort(this.#abandoned);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    if (this.#abandoned) controller.abort(this.#abandoned);
    else this.#controller = controller;
  }

  onResponseStart(_: Dispatcher.DispatchController, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status;
    this.#headers = headers;
  }

  onResponseData(_: Dispatcher.DispatchController, chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_REPLY_BYTES) this.giveUp('the reply is over 16 MB');
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    const json = parseReply(Buffer.concat(this.#chunks).toString());
    const answer: Answer = { kind: 'answer', status: this.#status, headers: this.#headers, json };
    if (answer.status < 500) {
      this.#finish(answer);
      return;
    }
    const message = `${this.#settings.service} answered with HTTP ${answer.status}. If this lasts, see its status page.`;
    this.#finish({ kind: 'unknown', fault: new Fault('wait', 'server_error', message), serverError: answer });
  }

  onResponseError(_: Dispatcher.DispatchController, error: NodeJS.ErrnoException): void {
    this.#fail(error.code ?? error.name);
  }

  #fail(cause: string): void {
    const { service, url } = this.#settings;
    const where = `${service} at ${new URL(url).host}`;
    if (this.#controller) {
      const message = `${where} did not answer (${cause}). If this lasts, check the network or raise the destination's \`timeout\`.`;
      this.#finish({ kind: 'unknown', fault: new Fault('wait', 'no_answer', message) });
    } else {
      const message = `${where} cannot be reached (${cause}). Check the destination's \`url\`, the network and the host's certificate.`;
      this.#finish({ kind: 'retry', fault: new Fault('wait', 'unreachable', message) });
    }
  }
}

function parseReply(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
