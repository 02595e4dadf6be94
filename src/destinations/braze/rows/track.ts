import type { Problem } from '../../../fault.ts';
import type { Encoded } from '../../../prepare/encoder.ts';
import type { Target } from '../settings.ts';
import { type Identifier, type IdentifierKind, identifierColumns, isContact } from './identifier.ts';
import { isObject, joinMembers, membersOf, type Payload } from './payload.ts';

export const TRACK_KINDS: readonly IdentifierKind[] = ['external_id', 'user_alias', 'braze_id', 'email', 'phone'];
export const TRACK_COLUMNS: readonly string[] = identifierColumns(TRACK_KINDS);

/** The keys with which a payload could name a user other than by email or phone. */
export const PRIMARY_KEYS: readonly string[] = ['external_id', 'user_alias', 'alias_name', 'alias_label', 'braze_id'];

/** Members that the row's other columns add to its payload, in place of the payload's own of the same names. */
type Additions = Readonly<Record<string, string | null>>;

/** One object for /users/track. A payload may repeat its row's identifier, but never name another user. */
export function trackRecord(target: Target, user: Identifier, payload: Payload, added?: Additions): Encoded | Problem {
  const { value, names } = payload;
  const omitted: string[] = [user.kind];
  for (const key of identifyingKeys(user.kind)) {
    if (!names.includes(key)) continue;
    if (!agrees(user, key, value[key])) return conflict(key);
    // Beside a phone, a null email names nobody: it unsets the email.
    if (key !== 'email') omitted.push(key);
  }
  let own = `"${user.kind}":${user.json}`;
  if (target.updateExistingOnly || user.kind === 'braze_id') {
    omitted.push('_update_existing_only');
    own += ',"_update_existing_only":true';
  } else if (user.kind === 'user_alias' && value._update_existing_only === undefined) {
    // Braze's default is the opposite for aliases alone.
    own += ',"_update_existing_only":false';
  }
  if (added) {
    omitted.push(...Object.keys(added));
    own = joinMembers(own, JSON.stringify(added).slice(1, -1));
  }
  return { key: user.key, group: '', body: `{${joinMembers(own, membersOf(payload, omitted))}}` };
}

const KEYS_BESIDE_EMAIL = [...PRIMARY_KEYS, 'email'];
const KEYS_BESIDE_PHONE = [...KEYS_BESIDE_EMAIL, 'phone'];

/** Braze picks the user by a primary identifier, else by email, else by phone. */
export function identifyingKeys(kind: IdentifierKind): readonly string[] {
  if (!isContact(kind)) return PRIMARY_KEYS;
  return kind === 'email' ? KEYS_BESIDE_EMAIL : KEYS_BESIDE_PHONE;
}

function agrees(user: Identifier, key: string, given: unknown): boolean {
  // An export that keeps nulls lists the identifiers that the row does not use.
  if (given === null) return key !== user.kind || !isContact(user.kind);
  const own: unknown = JSON.parse(user.json);
  if (!isObject(own)) return key === user.kind && isSame(key, own, given);
  if (key !== 'user_alias') return isSame(key, own[key], given);
  return isObject(given) && given.alias_name === own.alias_name && given.alias_label === own.alias_label;
}

export function isSame(key: string, own: unknown, given: unknown): boolean {
  if (typeof own !== 'string' || (typeof given !== 'string' && typeof given !== 'number')) return false;
  return key === 'email' ? own.toLowerCase() === String(given).toLowerCase() : own === String(given);
}

export function conflict(key: string): Problem {
  return {
    code: 'identifier_conflict',
    message: `The payload's ${key} does not match the row's identifier columns. Remove it from the payload, or make the two agree.`,
  };
}
