import type { Reply } from '../api.ts';
import type { JsonObject } from '../json.ts';
import type { Workspace } from './workspace.ts';

export type Permission =
  | 'users.track'
  | 'users.delete'
  | 'canvas.trigger.send'
  | 'catalogs.get'
  | `catalogs.${'add' | 'replace' | 'update' | 'delete'}_items`;

export interface Endpoint {
  readonly permission: Permission;
  /** Endpoints with the same name here share a rate limit. */
  readonly budget: string;
  /** Names the users or items that a request would change. */
  subjects(body: JsonObject): string[];
  handle(body: JsonObject, workspace: Workspace): Reply;
}
