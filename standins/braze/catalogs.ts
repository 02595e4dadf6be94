import type { Reply } from '../api.ts';
import { isObject, type JsonObject, objectsIn } from '../json.ts';
import { ID_RULES, VALUE_RULES } from './catalog-rules.ts';
import type { Endpoint, Permission } from './endpoint.ts';
import type { Catalog, Workspace } from './workspace.ts';

const MAX_ITEMS = 50;

interface ItemMethod {
  readonly permission: Permission;
  /** The item afterwards. Braze has already answered 202, so creating one that exists or editing none is silent. */
  result(current: JsonObject | undefined, sent: JsonObject): JsonObject | undefined;
}

const ITEM_METHODS: Record<string, ItemMethod> = {
  POST: { permission: 'catalogs.add_items', result: (current, sent) => current ?? sent },
  PUT: { permission: 'catalogs.replace_items', result: (_current, sent) => sent },
  PATCH: { permission: 'catalogs.update_items', result: (current, sent) => current && { ...current, ...sent } },
  DELETE: { permission: 'catalogs.delete_items', result: () => undefined },
};

export const listCatalogs: Endpoint = {
  permission: 'catalogs.get',
  budget: 'catalogs',
  subjects: () => [],
  handle: (_body, workspace) => ({
    status: 200,
    body: { catalogs: [...workspace.catalogs].map(describe), message: 'success' },
  }),
};

function describe([name, { fields, items }]: [string, Catalog]): JsonObject {
  return {
    name,
    description: '',
    fields: Object.entries({ id: 'string', ...fields }).map(([name, type]) => ({ name, type })),
    num_items: items.size,
    updated_at: new Date().toISOString(),
  };
}

export function catalogItems(methodName: string, catalogName: string): Endpoint | undefined {
  const method = ITEM_METHODS[methodName];
  return (
    method && {
      permission: method.permission,
      budget: 'items',
      subjects: (body) => objectsIn(body.items).map((item) => JSON.stringify([catalogName, item.id])),
      handle: (body, workspace) => writeItems(method, catalogName, body.items, workspace),
    }
  );
}

function error(id: string, message: string, parameter: string, values: unknown[] = []): JsonObject {
  return { id, message, parameters: [parameter], parameter_values: values };
}

function invalidRequest(status: number, ...errors: JsonObject[]): Reply {
  return { status, body: { message: 'Invalid Request', errors } };
}

function writeItems(method: ItemMethod, name: string, items: unknown, workspace: Workspace): Reply {
  const catalog = workspace.catalogs.get(name);
  if (!catalog)
    return invalidRequest(404, error('catalog-not-found', 'Could not find catalog', 'catalog_name', [name]));
  if (!Array.isArray(items) || items.length === 0 || !items.every(isObject)) {
    return invalidRequest(400, error('item-array-invalid', "'items' must be an array of objects", 'items'));
  }
  if (items.length > MAX_ITEMS) {
    return invalidRequest(400, error('request-includes-too-many-items', `At most ${MAX_ITEMS} items`, 'items'));
  }
  const deleting = method === ITEM_METHODS.DELETE;
  const errors = (deleting ? ID_RULES : [...ID_RULES, ...VALUE_RULES]).flatMap((rule) => {
    const ids = items.filter((item) => rule.broken(item, catalog.fields, items)).map((item) => item.id);
    return ids.length > 0 ? [error(rule.id, rule.message, 'id', [...new Set(ids.filter((id) => id != null))])] : [];
  });
  if (errors.length > 0) return invalidRequest(400, ...errors);
  for (const item of items) {
    workspace.apply({ kind: deleting ? 'item-delete' : 'item', object: item }, () => {
      const id = String(item.id);
      const result = method.result(catalog.items.get(id), item);
      if (result) catalog.items.set(id, result);
      else catalog.items.delete(id);
    });
  }
  return { status: 202, body: { message: 'success' } };
}
