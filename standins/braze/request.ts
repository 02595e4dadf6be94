import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { triggerCanvas } from './canvas.ts';
import { catalogItems, listCatalogs } from './catalogs.ts';
import { deleteUsers } from './delete-users.ts';
import type { Endpoint } from './endpoint.ts';
import { isObject, type JsonObject, parseExact } from './json.ts';
import { track } from './track.ts';

export interface BrazeRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
  /** Unset until it is answered; never set after a hang or a reset. */
  status?: number;
}

const ENDPOINTS: Record<string, Endpoint> = {
  'POST /users/track': track,
  'POST /users/delete': deleteUsers,
  'POST /canvas/trigger/send': triggerCanvas,
  'GET /catalogs': listCatalogs,
};

export async function readRequest(incoming: IncomingMessage): Promise<BrazeRequest> {
  const { method = '', url: path = '', headers } = incoming;
  return { method, path, headers, body: Buffer.concat(await incoming.toArray()).toString() };
}

export function endpointOf({ method, path }: BrazeRequest): Endpoint | undefined {
  const catalog = /^\/catalogs\/([^/]+)\/items$/.exec(path)?.[1];
  return catalog ? catalogItems(method, decodeURIComponent(catalog)) : ENDPOINTS[`${method} ${path}`];
}

/** Undefined when the body is not a JSON object. */
export function jsonOf({ method, body }: BrazeRequest): JsonObject | undefined {
  if (method === 'GET') return {};
  try {
    const json = parseExact(body);
    return isObject(json) ? json : undefined;
  } catch {
    return undefined;
  }
}
