import type { JsonObject } from '../json.ts';
import type { Identifier } from './identifier.ts';
import { Profiles } from './profiles.ts';

export type FieldType = 'string' | 'number' | 'boolean' | 'time' | 'geo' | 'object' | 'array';
export type CatalogFields = Readonly<Record<string, FieldType>>;
export type CanvasState = 'active' | 'paused' | 'archived';

export interface Catalog {
  /** Without `id`, which every catalog has. */
  fields: CatalogFields;
  /** By id. Each item holds its `id` too. */
  readonly items: Map<string, JsonObject>;
}

interface CanvasEntry {
  readonly canvasId: string;
  readonly user: Identifier;
  readonly context: JsonObject;
}

/** One object that Braze accepted, as it was sent. */
export interface Applied {
  readonly kind: 'attributes' | 'events' | 'purchases' | 'user-delete' | 'item' | 'item-delete' | 'canvas-trigger';
  readonly object: JsonObject;
}

/** What a Braze workspace holds. Tests may read and change all of it while the server runs. */
export class Workspace {
  readonly profiles = new Profiles();
  /** Every identifier accepted for deletion, whether or not such a user existed. */
  readonly deletedUsers: Identifier[] = [];
  readonly catalogs = new Map<string, Catalog>();
  readonly canvases = new Map<string, CanvasState>();
  /** As in Braze, a trigger for an unknown user succeeds and enters nobody: `profiles.add` the users first. */
  readonly canvasEntries: CanvasEntry[] = [];
  /** External ids that /users/track refuses. */
  readonly blockedIds = new Set<string>();
  keepState = true;
  onApplied: ((applied: Applied) => void) | undefined;

  addCatalog(name: string, fields: CatalogFields): void {
    this.catalogs.set(name, { fields, items: new Map() });
  }

  apply(applied: Applied, store: () => void): void {
    if (this.keepState) store();
    this.onApplied?.(applied);
  }
}
