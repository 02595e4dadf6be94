import type { ApiRequest } from '../api.ts';
import { triggerCanvas } from './canvas.ts';
import { catalogItems, listCatalogs } from './catalogs.ts';
import { deleteUsers } from './delete-users.ts';
import type { Endpoint } from './endpoint.ts';
import { track } from './track.ts';

const ENDPOINTS: Record<string, Endpoint> = {
  'POST /users/track': track,
  'POST /users/delete': deleteUsers,
  'POST /canvas/trigger/send': triggerCanvas,
  'GET /catalogs': listCatalogs,
};

export function endpointOf({ method, path }: ApiRequest): Endpoint | undefined {
  const catalog = /^\/catalogs\/([^/]+)\/items$/.exec(path)?.[1];
  return catalog ? catalogItems(method, decodeURIComponent(catalog)) : ENDPOINTS[`${method} ${path}`];
}
