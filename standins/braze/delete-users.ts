import { type Reply, refusal } from '../api.ts';
import { isObject, isText, type JsonObject } from '../json.ts';
import type { Endpoint } from './endpoint.ts';
import { isAlias, keyOf } from './identifier.ts';
import type { Workspace } from './workspace.ts';

const MAX_USERS = 50;

/** Each list's reading of one of its entries: an identifier, or undefined for a bad one. */
const LISTS: Record<string, (entry: unknown) => JsonObject | undefined> = {
  external_ids: (entry) => (isText(entry) ? { external_id: entry } : undefined),
  braze_ids: (entry) => (isText(entry) ? { braze_id: entry } : undefined),
  user_aliases: (entry) => (isAlias(entry) ? { user_alias: entry } : undefined),
  email_addresses: (entry) => prioritized(entry, 'email'),
  phone_numbers: (entry) => prioritized(entry, 'phone'),
};

export const deleteUsers: Endpoint = {
  permission: 'users.delete',
  budget: 'delete',
  subjects: (body) => usersIn(body).flatMap((user) => (user ? [keyOf(user)] : [])),
  handle,
};

function prioritized(entry: unknown, kind: 'email' | 'phone'): JsonObject | undefined {
  const valid = isObject(entry) && isText(entry[kind]) && Array.isArray(entry.prioritization);
  return valid ? { [kind]: entry[kind] } : undefined;
}

function usersIn(body: JsonObject): (JsonObject | undefined)[] {
  return Object.entries(LISTS).flatMap(([name, read]) => (Array.isArray(body[name]) ? body[name].map(read) : []));
}

function handle(body: JsonObject, workspace: Workspace): Reply {
  const names = Object.keys(LISTS);
  if (names.filter((name) => name in body).length !== 1) {
    return refusal(400, `Exactly one of ${names.join(', ')} must be provided`);
  }
  const users = usersIn(body);
  if (users.length > MAX_USERS) return refusal(400, `At most ${MAX_USERS} users can be deleted per request`);
  if (users.length === 0 || !users.every(isObject)) return refusal(400, 'Invalid identifiers');
  for (const user of users) {
    workspace.apply({ kind: 'user-delete', object: user }, () => {
      const profile = workspace.profiles.find(user);
      if (profile) workspace.profiles.remove(profile);
      workspace.deletedUsers.push(user);
    });
  }
  return { status: 201, body: { deleted: users.length, message: 'success' } };
}
