import { z } from 'zod';
import type { Problem } from '../../../fault.ts';
import { breach, exceedsLength, isObject, type Payload, partExceedsBytes, quoted } from './payload.ts';
import { isAttributeTime } from './time.ts';
import { PRIMARY_KEYS } from './track.ts';

const MAX_ATTRIBUTES = 250;
const MAX_LENGTH = 255;
const MAX_ARRAY_ITEMS = 500;
const MAX_NESTED_BYTES = 102_400;

const subscription = z.enum(['opted_in', 'subscribed', 'unsubscribed'], 'must be opted_in, subscribed or unsubscribed');
const GROUPS = 'must be a list of {"subscription_group_id", "subscription_state"}';

const profileRules = z.object({
  email_subscribe: subscription.nullish(),
  push_subscribe: subscription.nullish(),
  subscription_groups: z
    .array(
      z.object(
        {
          subscription_group_id: z.string('must be text'),
          subscription_state: z.enum(['subscribed', 'unsubscribed'], 'must be subscribed or unsubscribed'),
        },
        GROUPS,
      ),
      GROUPS,
    )
    .nullish(),
  _update_existing_only: z.boolean('must be true or false').optional(),
  push_token_import: z.literal(false, "must be false or absent, or Braze ignores the row's user").nullish(),
});

/** Keys that steer the update and are not stored. */
export const CONTROL_KEYS = new Set([...PRIMARY_KEYS, '_update_existing_only', '_merge_objects', 'push_token_import']);
/** Profile fields with a structure of their own, to which the rules for nested attributes do not apply. */
export const STRUCTURED_FIELDS = new Set([
  'current_location',
  'facebook',
  'push_tokens',
  'subscription_groups',
  'twitter',
]);
const OPERATORS = new Set([
  '$add',
  '$remove',
  '$update',
  '$identifier_key',
  '$identifier_value',
  '$new_object',
  '$time',
]);

const RESERVED = new Set([...CONTROL_KEYS, ...STRUCTURED_FIELDS, ...Object.keys(profileRules.shape)]);

/** Finds what Braze would refuse, and above all what it would cut or drop while answering "success". */
export function checkAttributes(payload: Payload): Problem | undefined {
  let count = 0;
  let hasReserved = false;
  const { value } = payload;
  // V8 reads the members in a for-in loop by their place, without looking their names up.
  for (const name in value) {
    const isReserved = RESERVED.has(name);
    hasReserved ||= isReserved;
    if (isReserved && CONTROL_KEYS.has(name)) continue;
    count += 1;
    const problem = isReserved && STRUCTURED_FIELDS.has(name) ? undefined : checkAttribute(payload, name, value[name]);
    if (problem) return { code: problem.code, message: `The attribute ${quoted(name)} ${problem.message}` };
  }
  if (count > MAX_ATTRIBUTES) {
    const message = `The row has ${count} attributes, and the limit is ${MAX_ATTRIBUTES}. Split it over several rows.`;
    return { code: 'too_many_attributes', message };
  }
  return hasReserved ? breach(profileRules, value, 'invalid_attribute') : undefined;
}

function checkAttribute(payload: Payload, name: string, value: unknown): Problem | undefined {
  if (name === '' || exceedsLength(name, MAX_LENGTH)) {
    return { code: 'invalid_key', message: `needs a name of 1 to ${MAX_LENGTH} characters. Rename it.` };
  }
  if (value === null) return undefined;
  if (typeof value === 'object' && partExceedsBytes(payload, value, MAX_NESTED_BYTES)) {
    return { code: 'value_too_large', message: 'is over 100 KB, so Braze would drop it. Make it smaller.' };
  }
  const list = isObject(value) ? value.add : value;
  if (
    Array.isArray(list) &&
    list.length > MAX_ARRAY_ITEMS &&
    !list.some(isObject) &&
    new Set(list).size > MAX_ARRAY_ITEMS
  ) {
    return {
      code: 'value_too_large',
      message: `has over ${MAX_ARRAY_ITEMS} items, so Braze would cut it. Send fewer.`,
    };
  }
  return checkValue(value);
}

function checkValue(value: unknown): Problem | undefined {
  if (typeof value === 'string' && exceedsLength(value, MAX_LENGTH)) {
    return { code: 'value_too_large', message: `has text over Braze's limit of ${MAX_LENGTH} characters. Shorten it.` };
  }
  if (value === null) {
    return {
      code: 'nested_null',
      message: 'has a null inside it, so Braze would drop the update. Leave the null out.',
    };
  }
  if (typeof value !== 'object') return undefined;
  const isList = Array.isArray(value);
  for (const key of Object.keys(value)) {
    const child: unknown = Reflect.get(value, key);
    const problem = (isList ? undefined : checkMember(key, child)) ?? checkValue(child);
    if (problem) return problem;
  }
  return undefined;
}

function checkMember(key: string, value: unknown): Problem | undefined {
  if (key === '$time' && !isAttributeTime(value)) {
    return { code: 'invalid_timestamp', message: 'has a $time that is not a real date. Write it in ISO 8601.' };
  }
  if ((/[ .$]/.test(key) && !OPERATORS.has(key)) || exceedsLength(key, MAX_LENGTH)) {
    const message = `has the key ${quoted(key)}. Rename it: a nested key has no space, "." or "$", and ${MAX_LENGTH} characters at most.`;
    return { code: 'invalid_key', message };
  }
  return undefined;
}
