import { isNumber, isObject, type JsonObject, someNested } from '../json.ts';
import { isTime } from './time.ts';
import type { CatalogFields, FieldType } from './workspace.ts';

interface ItemRule {
  readonly id: string;
  readonly message: string;
  broken(item: JsonObject, fields: CatalogFields, batch: JsonObject[]): boolean;
}

const FITS: Record<FieldType, (value: unknown) => boolean> = {
  string: (value) => typeof value === 'string',
  number: isNumber,
  boolean: (value) => typeof value === 'boolean',
  time: (value) => isTime(value) || Number.isInteger(value),
  geo: (value) => Array.isArray(value) && value.length === 2 && value.every(isNumber),
  object: isObject,
  array: (value) => Array.isArray(value) && value.length <= 100 && value.every(FITS.string),
};

export const ID_RULES: readonly ItemRule[] = [
  { id: 'items-missing-ids', message: 'Some items have no id', broken: ({ id }) => id == null },
  {
    id: 'ids-not-strings',
    message: 'Item ids must be strings',
    broken: ({ id }) => id != null && typeof id !== 'string',
  },
  {
    id: 'ids-too-large',
    message: 'Item ids cannot be longer than 250 characters',
    broken: ({ id }) => typeof id === 'string' && id.length > 250,
  },
  {
    id: 'invalid-ids',
    message: 'Item ids can only hold letters, numbers, hyphens and underscores',
    broken: ({ id }) => typeof id === 'string' && !/^[\w-]+$/.test(id),
  },
  {
    id: 'ids-not-unique',
    message: 'Item ids must be unique within a request',
    broken: (item, _fields, batch) => item.id != null && batch.some((other) => other !== item && other.id === item.id),
  },
];

export const VALUE_RULES: readonly ItemRule[] = [
  {
    id: 'invalid-fields',
    message: 'Some of the fields given do not exist in the catalog',
    broken: (item, fields) => Object.keys(item).some((name) => name !== 'id' && !Object.hasOwn(fields, name)),
  },
  {
    id: 'unable-to-coerce-value',
    message: "Some values cannot be converted to their field's type",
    broken: (item, fields) =>
      Object.entries(fields).some(([name, type]) => item[name] != null && !FITS[type](item[name])),
  },
  {
    id: 'items-too-large',
    message: 'Item values cannot be longer than 5,000 characters',
    broken: (item) => Object.values(item).some((v) => (typeof v === 'string' ? v : JSON.stringify(v)).length > 5000),
  },
  {
    id: 'invalid-keys-in-value-object',
    message: "Object keys cannot hold '.' or '$'",
    broken: (item) => Object.values(item).some((value) => someNested(value, (key) => /[.$]/.test(key ?? ''))),
  },
  {
    id: 'too-deep-nesting-in-value-object',
    message: 'Objects cannot be nested more than 50 levels deep',
    broken: (item) => Object.values(item).some((value) => depth(value) > 50),
  },
];

function depth(value: unknown): number {
  if (!isObject(value) && !Array.isArray(value)) return 0;
  return 1 + Object.values(value).reduce<number>((deepest, member) => Math.max(deepest, depth(member)), 0);
}
