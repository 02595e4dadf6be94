import { z } from 'zod';
import type { Problem } from '../../../fault.ts';
import { breach, exceedsLength, isObject, type JsonObject, type Payload, partExceedsBytes, quoted } from './payload.ts';
import { isTime } from './time.ts';
import { PRIMARY_KEYS, TRACK_KINDS } from './track.ts';

export interface EventRules {
  readonly code: string;
  readonly fields: z.ZodObject;
  /** Every key that Braze reads: it would drop any other. */
  readonly keys: ReadonlySet<string>;
  readonly reservedProperties: readonly string[];
  readonly maxPropertiesBytes: number;
}

const MAX_LENGTH = 255;
const LABEL = `is required, as text of 1 to ${MAX_LENGTH} characters`;
const CURRENCY = 'is required, as an ISO 4217 code such as USD';
const QUANTITY = 'must be a whole number from 1 to 100';

const label = z
  .string(LABEL)
  .refine((text: string): boolean => text.trim() !== '' && !exceedsLength(text, MAX_LENGTH), LABEL);

const shared = {
  time: z.custom(isTime, 'must be a real time in ISO 8601, such as 2026-04-03T09:30:00Z').nullish(),
  app_id: z.string('must be text').nullish(),
  properties: z.custom(isObject, 'must be a JSON object').nullish(),
  _update_existing_only: z.boolean('must be true or false').optional(),
};

function rulesOf(
  code: string,
  own: z.ZodRawShape,
  reserved: readonly string[],
  maxPropertiesBytes: number,
): EventRules {
  const fields = z.object({ ...own, ...shared });
  const keys = new Set([...Object.keys(fields.shape), ...PRIMARY_KEYS, ...TRACK_KINDS]);
  return { code, fields, keys, reservedProperties: ['time', 'event_name', ...reserved], maxPropertiesBytes };
}

export const EVENT_RULES = rulesOf('invalid_event', { name: label }, [], 102_400);

export const PURCHASE_RULES = rulesOf(
  'invalid_purchase',
  {
    product_id: label,
    currency: z.string(CURRENCY).regex(/^[A-Za-z]{3}$/, CURRENCY),
    price: z.number('is required, as a number without quotes'),
    quantity: z.int(QUANTITY).min(1, QUANTITY).max(100, QUANTITY).nullish(),
  },
  ['product_id', 'quantity', 'price', 'currency'],
  51_200,
);

export function checkEvent(rules: EventRules, payload: Payload): Problem | undefined {
  const { value } = payload;
  const problem = breach(rules.fields, value, rules.code);
  if (problem) return problem;
  for (const key of payload.names) {
    if (rules.keys.has(key)) continue;
    return {
      code: 'unknown_field',
      message: `Braze has no field ${quoted(key)} here. Move it into "properties", or remove it.`,
    };
  }
  return isObject(value.properties) ? checkProperties(rules, payload, value.properties) : undefined;
}

function checkProperties(rules: EventRules, payload: Payload, properties: JsonObject): Problem | undefined {
  for (const name of Object.keys(properties)) {
    if (rules.reservedProperties.includes(name)) {
      return { code: 'reserved_property', message: `Braze reserves the property name ${quoted(name)}. Rename it.` };
    }
    if (name === '' || name.startsWith('$') || exceedsLength(name, MAX_LENGTH)) {
      const message = `The property ${quoted(name)} needs a name of 1 to ${MAX_LENGTH} characters with no leading "$". Rename it.`;
      return { code: 'invalid_key', message };
    }
    const value = properties[name];
    if (typeof value === 'string' && exceedsLength(value, MAX_LENGTH)) {
      const message = `The property ${quoted(name)} is over Braze's limit of ${MAX_LENGTH} characters. Shorten it.`;
      return { code: 'value_too_large', message };
    }
  }
  if (!partExceedsBytes(payload, properties, rules.maxPropertiesBytes)) return undefined;
  return {
    code: 'value_too_large',
    message: `The properties are over ${rules.maxPropertiesBytes / 1024} KB. Send fewer.`,
  };
}
