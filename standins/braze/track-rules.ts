import { byteSize, isNumber, isObject, isText, type JsonObject } from '../json.ts';
import { isAlias, kindOf, PRIMARY_KINDS } from './identifier.ts';
import { isTime } from './time.ts';

export const TRACK_ARRAYS = ['attributes', 'events', 'purchases'] as const;
export type TrackArray = (typeof TRACK_ARRAYS)[number];

const EMAIL = /^[^\s@]+@[^\s@]+\.[^\s@]+$/;
const SUBSCRIPTION_STATES: unknown[] = ['opted_in', 'subscribed', 'unsubscribed'];
const CURRENCIES = new Set<unknown>(Intl.supportedValuesOf('currency'));
const RESERVED_IN_EVENTS = ['time', 'event_name'];
const RESERVED_IN_PURCHASES = [...RESERVED_IN_EVENTS, 'product_id', 'quantity', 'price', 'currency'];

const RULES = { attributes: attributesError, events: eventError, purchases: purchaseError };

/** Why Braze would refuse this object, if it would. */
export function trackError(array: TrackArray, object: unknown, blockedIds: ReadonlySet<string>): string | undefined {
  if (!isObject(object)) return `'${array}' must hold objects`;
  return identifierError(object, blockedIds) ?? RULES[array](object);
}

function invalid(field: string): string {
  return `'${field}' is not valid`;
}

function identifierError(object: JsonObject, blockedIds: ReadonlySet<string>): string | undefined {
  const kind = kindOf(object);
  if (!kind) return "'external_id', 'braze_id', 'user_alias', 'email' or 'phone' is required";
  if (PRIMARY_KINDS.some((other) => other !== kind && object[other] != null)) {
    return "only one of 'external_id', 'braze_id' and 'user_alias' is allowed";
  }
  if (!(kind === 'user_alias' ? isAlias : isText)(object[kind])) return invalid(kind);
  if (isText(object.external_id)) {
    if (Buffer.byteLength(object.external_id) > 987) return 'EXTERNAL_USER_ID_TOO_LARGE';
    if (blockedIds.has(object.external_id)) return 'BLACKLISTED_EXTERNAL_USER_ID';
  }
  if (object.email != null && !(isText(object.email) && EMAIL.test(object.email))) return 'EMAIL_BAD_FORMAT';
  if (typeof (object._update_existing_only ?? false) !== 'boolean') return invalid('_update_existing_only');
  return undefined;
}

function attributesError(object: JsonObject): string | undefined {
  for (const field of ['email_subscribe', 'push_subscribe']) {
    if (object[field] != null && !SUBSCRIPTION_STATES.includes(object[field])) return invalid(field);
  }
  return undefined;
}

function eventError(event: JsonObject): string | undefined {
  if (!isText(event.name)) return invalid('name');
  if (!isTime(event.time)) return invalid('time');
  return propertiesError(event.properties, RESERVED_IN_EVENTS, 102_400);
}

function purchaseError(purchase: JsonObject): string | undefined {
  const quantity = purchase.quantity ?? 1;
  if (!isText(purchase.product_id) || purchase.product_id.length > 255) return invalid('product_id');
  if (!CURRENCIES.has(purchase.currency)) return invalid('currency');
  if (!isNumber(purchase.price)) return invalid('price');
  if (!Number.isInteger(quantity) || Number(quantity) < 1 || Number(quantity) > 100) return invalid('quantity');
  if (!isTime(purchase.time)) return invalid('time');
  return propertiesError(purchase.properties, RESERVED_IN_PURCHASES, 51_200);
}

function propertiesError(properties: unknown, reserved: string[], maxBytes: number): string | undefined {
  if (properties == null) return undefined;
  const badName = (name: string): boolean =>
    name === '' || name.length > 255 || name.startsWith('$') || reserved.includes(name);
  const valid = isObject(properties) && !Object.keys(properties).some(badName) && byteSize(properties) <= maxBytes;
  return valid ? undefined : "Invalid 'properties' field";
}
