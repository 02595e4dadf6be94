import { z } from 'zod';
import type { Problem } from '../../../fault.ts';
import { type Coerced, isUnconverted, toBoolean, toJson, toNumber, toTimestamp } from '../../../rows/coerce.ts';
import { textOf, type Value } from '../../../rows/value.ts';
import { asText, type Convert } from './columns.ts';
import { exceedsLength, isObject, type JsonObject, quoted } from './payload.ts';
import { isTime } from './time.ts';

interface FieldType {
  /** What a payload may hold. Braze reads numbers and booleans from text, and the reverse. */
  readonly rule: z.ZodType;
  readonly expected: string;
  /** For a cell under `payload: columns`. */
  readonly convert: Convert;
}

const MAX_LENGTH = 5000;

/** Eight digits or fewer are more likely a date such as 20260403 than a moment in the early 1970s. */
function asCatalogTime(cell: Value): Coerced {
  const time = toTimestamp(cell);
  return isUnconverted(time) && /^\d{9,10}$/.test(textOf(cell).trim()) ? toTimestamp(cell, 'unix-seconds') : time;
}

const anyNumber = z.custom((value: unknown): boolean => typeof value === 'number');
const numeric = z.union([anyNumber, z.string().regex(/^-?\d+(?:\.\d+)?$/)]);

/** A type that is not listed here is left for Braze to judge. */
export const FIELD_TYPES: ReadonlyMap<string, FieldType> = new Map([
  ['string', { rule: z.union([z.string(), anyNumber, z.boolean()]), expected: 'text', convert: asText }],
  ['number', { rule: numeric, expected: 'a number', convert: toNumber }],
  ['boolean', { rule: z.literal([true, false, 'true', 'false']), expected: 'true or false', convert: toBoolean }],
  [
    'time',
    {
      rule: z.union([z.custom(isTime), numeric]),
      expected: 'a time in ISO 8601 or Unix seconds',
      convert: asCatalogTime,
    },
  ],
  ['array', { rule: z.array(z.unknown()).max(100), expected: 'a list of 100 items at most', convert: toJson }],
  ['object', { rule: z.custom(isObject), expected: 'a JSON object', convert: toJson }],
  [
    'geo',
    {
      rule: z.union([z.tuple([z.number().min(-180).max(180), z.number().min(-90).max(90)]), z.custom(isObject)]),
      expected: '[longitude, latitude]',
      convert: toJson,
    },
  ],
]);

/** `types` maps the catalog's fields to their types. Without it, only what holds for every catalog is checked. */
export function checkItem(item: JsonObject, types: ReadonlyMap<string, string> | undefined): Problem | undefined {
  for (const name of Object.keys(item)) {
    if (name === 'id') continue;
    if (types && !types.has(name)) {
      const message = `The catalog has no field ${quoted(name)}. Check its spelling and case, add it in Braze, or leave it out.`;
      return { code: 'unknown_field', message };
    }
    const value = item[name];
    const type = FIELD_TYPES.get(types?.get(name) ?? '');
    if (type && value !== null && !type.rule.safeParse(value).success) {
      return {
        code: 'invalid_field',
        message: `The catalog's field ${quoted(name)} takes ${type.expected}. Correct the value.`,
      };
    }
    if (typeof value === 'string' && exceedsLength(value, MAX_LENGTH)) {
      return { code: 'value_too_large', message: `The field ${quoted(name)} is over 5,000 characters. Shorten it.` };
    }
    if (hasBadKey(value)) {
      return {
        code: 'invalid_key',
        message: `The field ${quoted(name)} has a key with "." or "$" in it. Rename the key.`,
      };
    }
  }
  return undefined;
}

function hasBadKey(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, child]: [string, unknown]): boolean => /[.$]/.test(key) || hasBadKey(child));
}
