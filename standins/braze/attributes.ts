import { isDeepStrictEqual } from 'node:util';
import { byteSize, isObject, type JsonObject, objectsIn, someNested } from '../json.ts';
import { isTime } from './time.ts';

const MAX_ARRAY_ITEMS = 500;
const MAX_NESTED_BYTES = 102_400;
const OPERATORS = [['inc'], ['add', 'remove'], ['$add', '$remove', '$update']];

export function updateAttributes(stored: JsonObject, updates: JsonObject, mergeObjects: boolean): void {
  // Braze drops every nested update when one nested value is invalid, and reports nothing.
  const dropNested = Object.values(updates).some(isInvalidNested);
  for (const [name, update] of Object.entries(updates)) {
    if (update === null) delete stored[name];
    else if (!(dropNested && isNested(update))) stored[name] = updated(stored[name], update, mergeObjects);
  }
}

function usesOperators(update: JsonObject, family: string[]): boolean {
  const keys = Object.keys(update);
  return keys.length > 0 && keys.every((key) => family.includes(key));
}

function isNested(update: unknown): boolean {
  if (Array.isArray(update)) return update.some(isObject);
  return isObject(update) && !OPERATORS.slice(0, 2).some((family) => usesOperators(update, family));
}

function isInvalidNested(update: unknown): boolean {
  if (!isNested(update)) return false;
  const invalid = (key: string | undefined, value: unknown): boolean =>
    value === null || (key === '$time' && !isTime(value));
  return byteSize(update) > MAX_NESTED_BYTES || someNested(update, invalid);
}

function updated(current: unknown, update: unknown, mergeObjects: boolean): unknown {
  if (Array.isArray(update)) return update.some(isObject) ? update : distinct(update);
  if (!isObject(update)) return update;
  if (OPERATORS.some((family) => usesOperators(update, family))) return operate(current, update);
  return mergeObjects ? merged(current, update) : update;
}

function operate(current: unknown, update: JsonObject): unknown {
  if ('inc' in update) return (typeof current === 'number' ? current : 0) + Number(update.inc);
  if ('add' in update || 'remove' in update) {
    const removed = listOf(update.remove);
    return distinct([...listOf(current), ...listOf(update.add)].filter((item) => !removed.includes(item)));
  }
  return [...objectsIn(current), ...objectsIn(update.$add)]
    .filter((item) => !objectsIn(update.$remove).some((selector) => selects(selector, item)))
    .map((item) =>
      objectsIn(update.$update)
        .filter((selector) => selects(selector, item))
        .reduce<unknown>((result, selector) => merged(result, selector.$new_object), item),
    );
}

function selects(selector: JsonObject, item: JsonObject): boolean {
  return isDeepStrictEqual(item[String(selector.$identifier_key)], selector.$identifier_value);
}

function listOf(value: unknown): unknown[] {
  return value === undefined ? [] : [value].flat();
}

function distinct(items: unknown[]): unknown[] {
  return [...new Set(items)].slice(-MAX_ARRAY_ITEMS);
}

function merged(current: unknown, update: unknown): unknown {
  if (!isObject(current) || !isObject(update)) return update;
  const changes = Object.entries(update).map(([key, value]) => [key, merged(current[key], value)]);
  return { ...current, ...Object.fromEntries(changes) };
}
