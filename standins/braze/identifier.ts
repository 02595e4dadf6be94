import { isObject, isText, type JsonObject } from '../json.ts';

export interface Alias {
  readonly alias_name: string;
  readonly alias_label: string;
}

/** In Braze's own field names. The first one present, in this order, names the user. */
export interface Identifier {
  readonly external_id?: string;
  readonly user_alias?: Alias;
  readonly braze_id?: string;
  readonly email?: string;
  readonly phone?: string;
}

export const PRIMARY_KINDS = ['external_id', 'user_alias', 'braze_id'] as const;
export const KINDS = [...PRIMARY_KINDS, 'email', 'phone'] as const;
export type Kind = (typeof KINDS)[number];

export function kindOf(object: Identifier | JsonObject): Kind | undefined {
  return KINDS.find((kind) => object[kind] != null);
}

export function isAlias(value: unknown): value is Alias {
  return isObject(value) && isText(value.alias_name) && isText(value.alias_label);
}

/** Equal for two objects exactly when they name a user in the same way. */
export function keyOf(object: Identifier | JsonObject, kind: Kind | undefined = kindOf(object)): string {
  const value = kind && object[kind];
  if (typeof value === 'string') return `${kind}:${kind === 'email' ? value.toLowerCase() : value}`;
  return `${kind}:${JSON.stringify(isAlias(value) ? [value.alias_name, value.alias_label] : value)}`;
}
