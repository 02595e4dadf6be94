import type { JsonObject } from './json.ts';
import type { Workspace } from './workspace.ts';

export type Permission =
  | 'users.track'
  | 'users.delete'
  | 'canvas.trigger.send'
  | 'catalogs.get'
  | `catalogs.${'add' | 'replace' | 'update' | 'delete'}_items`;

export interface Reply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** A string is sent as it is, anything else as JSON. */
  readonly body?: unknown;
}

export interface Endpoint {
  readonly permission: Permission;
  /** Endpoints with the same name here share a rate limit. */
  readonly budget: string;
  /** Names the users or items that a request would change. */
  subjects(body: JsonObject): string[];
  handle(body: JsonObject, workspace: Workspace): Reply;
}

export function refusal(status: number, message: string): Reply {
  return { status, body: { message } };
}
