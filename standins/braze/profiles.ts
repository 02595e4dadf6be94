import { randomBytes } from 'node:crypto';
import type { JsonObject } from '../json.ts';
import { type Alias, type Identifier, KINDS, keyOf } from './identifier.ts';

export interface Profile {
  readonly braze_id: string;
  readonly external_id?: string;
  readonly user_alias?: Alias;
  email?: string;
  phone?: string;
  readonly attributes: JsonObject;
  /** As sent, without the identifier and flags. */
  readonly events: JsonObject[];
  readonly purchases: JsonObject[];
}

export class Profiles {
  readonly #all = new Set<Profile>();
  /** Users can share an email or a phone. Each list ends with the one updated last. */
  readonly #byKey = new Map<string, Profile[]>();

  get size(): number {
    return this.#all.size;
  }

  all(): Profile[] {
    return [...this.#all];
  }

  find(identifier: Identifier): Profile | undefined {
    const matches = this.#byKey.get(keyOf(identifier)) ?? [];
    return matches.findLast((profile) => profile.external_id !== undefined) ?? matches.at(-1);
  }

  /** Creates a user known by all the given identifiers. */
  add(identifiers: Identifier, attributes: JsonObject = {}): Profile {
    const profile: Profile = {
      ...identifiers,
      braze_id: identifiers.braze_id ?? randomBytes(12).toString('hex'),
      attributes: Object.assign(Object.create(null), attributes),
      events: [],
      purchases: [],
    };
    this.#all.add(profile);
    this.#index(profile);
    return profile;
  }

  update(profile: Profile, change: () => void): void {
    this.#unindex(profile);
    change();
    this.#index(profile);
  }

  remove(profile: Profile): void {
    this.#all.delete(profile);
    this.#unindex(profile);
  }

  #index(profile: Profile): void {
    for (const key of keysOf(profile)) this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), profile]);
  }

  #unindex(profile: Profile): void {
    for (const key of keysOf(profile)) {
      this.#byKey.set(key, this.#byKey.get(key)?.filter((other) => other !== profile) ?? []);
    }
  }
}

function keysOf(profile: Profile): string[] {
  return KINDS.filter((kind) => profile[kind] !== undefined).map((kind) => keyOf(profile, kind));
}
