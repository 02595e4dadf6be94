import { isObject, isText, type JsonObject } from '../json.ts';

/** How a tenant is set up. */
export interface Tenant {
  readonly primaryIdentifier: string;
  /** Whether it also needs the identifier inside `properties`, as one of HCL's examples has it. */
  readonly identifierInProperties: boolean;
}

const OPTIONAL_KEYS = ['otherIds', 'srcid', 'WriteKey', 'ts', 'context'];

/** Why the body is not one event. */
export function flawOf(body: JsonObject, { primaryIdentifier, identifierInProperties }: Tenant): string | undefined {
  const { type, eventname, properties, [primaryIdentifier]: user, ...rest } = body;
  if (type !== 'track' && type !== 'identify') return 'type must be track or identify';
  if (!isText(eventname)) return 'eventname must be a string';
  if (!isText(user)) return `${primaryIdentifier} must be a string`;
  if (!isObject(properties)) return 'properties must be an object';
  if (identifierInProperties && properties[primaryIdentifier] !== user) {
    return `properties must hold ${primaryIdentifier}`;
  }
  const unknown = Object.keys(rest).find((key) => !OPTIONAL_KEYS.includes(key));
  return unknown === undefined ? undefined : `Unknown field ${unknown}`;
}
