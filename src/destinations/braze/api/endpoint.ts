import type { HttpRequest } from '../../http.ts';
import { DELETE_GROUP } from '../rows/catalog.ts';
import type { Target } from '../settings.ts';

/** Braze's default limit, which every endpoint of one `name` shares. */
interface Rate {
  readonly name: string;
  readonly requests: number;
  readonly perMs: number;
}

export interface Endpoint {
  readonly method: HttpRequest['method'];
  readonly path: string;
  /** The key of the request's list of records. */
  readonly list: string;
  readonly permission: string;
  readonly batchRows: number;
  readonly rate: Rate;
}

export function endpointOf(target: Target, group: string): Endpoint {
  switch (target.dataType) {
    case 'attributes':
    case 'events':
    case 'purchases':
      return {
        method: 'POST',
        path: '/users/track',
        list: target.dataType,
        permission: 'users.track',
        batchRows: 75,
        rate: { name: 'users.track', requests: 3000, perMs: 3000 },
      };
    case 'user-deletes':
      return {
        method: 'POST',
        path: '/users/delete',
        list: group,
        permission: 'users.delete',
        batchRows: 50,
        rate: { name: 'users.delete', requests: 20_000, perMs: 60_000 },
      };
    case 'canvas-triggers':
      return {
        method: 'POST',
        path: '/canvas/trigger/send',
        list: 'recipients',
        permission: 'canvas.trigger.send',
        batchRows: 50,
        rate: { name: 'canvas.trigger.send', requests: 250_000, perMs: 3_600_000 },
      };
    case 'catalog':
      return {
        ...CATALOG_ACTIONS[group === DELETE_GROUP ? 'delete' : (target.mode ?? 'replace')],
        path: `/catalogs/${target.catalog}/items`,
        list: 'items',
        batchRows: 50,
        rate: { name: 'catalogs.items', requests: 16_000, perMs: 60_000 },
      };
  }
}

const CATALOG_ACTIONS = {
  replace: { method: 'PUT', permission: 'catalogs.replace_items' },
  edit: { method: 'PATCH', permission: 'catalogs.update_items' },
  delete: { method: 'DELETE', permission: 'catalogs.delete_items' },
} as const;
