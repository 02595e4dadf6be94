import { hash } from 'node:crypto';
import xxhash from 'xxhash-wasm';
import type { Comparer, Difference, Digests, Subject } from '../../changes/comparer.ts';
import { parseJsonObject } from '../../formats/json/object.ts';
import { jsonObjectOf, textOf, type Value } from '../../rows/value.ts';
import { CONTROL_KEYS } from './rows/attribute-rules.ts';
import { type IdentifierKind, isContact } from './rows/identifier.ts';
import { isObject } from './rows/payload.ts';
import type { Connection, Target } from './settings.ts';

type Hasher = Awaited<ReturnType<typeof xxhash>>;

/** One key of an attributes object. */
interface Column {
  readonly slot: number;
  /** For text, and for any other value, so that "1" differs from 1. */
  readonly seeds: readonly [bigint, bigint];
  readonly isControl: boolean;
  readonly isContact: boolean;
  readonly points: number;
}

const REFRESH_AFTER_MS = 30 * 86_400_000;
// An email or a phone can name another user tomorrow.
const KINDS: readonly string[] = ['external_id', 'user_alias', 'braze_id'];
// What PostgreSQL can hold in an index.
const STORABLE = /^[^\0\p{Surrogate}]{1,500}$/u;
// No name has this slot, since theirs have 31 bits.
const ROW_SLOT = 2 ** 30;
const POINT_BITS = 8n;
const NO_WRITES = new Map<number, bigint>();
const SUBSCRIPTIONS = ['email_subscribe', 'subscription_groups'];
const UNBILLED = new Set([...SUBSCRIPTIONS, 'push_subscribe', 'push_tokens']);
const OPERATORS = ['inc', 'add', 'remove', '$add', '$remove', '$update'];

function subjectOf(key: string): Subject | undefined {
  const colon = key.indexOf(':');
  const [kind, name] = [key.slice(0, colon), key.slice(colon + 1)];
  if (!KINDS.includes(kind)) return undefined;
  return { kind, name: STORABLE.test(name) ? name : hash('sha256', name) };
}

function isOperation(cell: Value): boolean {
  if (typeof cell !== 'object' || cell?.kind !== 'json' || !cell.text.startsWith('{')) return false;
  const value: unknown = JSON.parse(cell.text);
  return isObject(value) && OPERATORS.some((operator) => Object.hasOwn(value, operator));
}

/** Tells which members of an attributes object Braze has already. */
class Attributes {
  readonly #hasher: Hasher;
  readonly #seed: bigint;
  readonly #changesOnly: boolean;
  readonly #subscriptionSlots: readonly number[];
  readonly #shapes = new WeakMap<readonly string[], Column[]>();

  constructor(hasher: Hasher, workspace: string, changesOnly: boolean) {
    this.#hasher = hasher;
    this.#seed = hasher.h64(workspace);
    this.#changesOnly = changesOnly;
    this.#subscriptionSlots = SUBSCRIPTIONS.map((name) => this.#columnOf(name).slot);
  }

  /** Most rows are the same as last time, so the digest of the whole row is tried first. Its low bits hold its points. */
  compare(body: string, known: Digests): Difference {
    const digest = this.#hasher.h64(body, this.#seed) >> POINT_BITS;
    const last = known.get(ROW_SLOT);
    if (this.#changesOnly && last !== undefined && last >> POINT_BITS === digest)
      return { body: undefined, writes: NO_WRITES, sent: 0, saved: Number(BigInt.asUintN(Number(POINT_BITS), last)) };
    const { isRepeatable, ...difference } = this.#compareMembers(body, known);
    const points = BigInt.asUintN(Number(POINT_BITS), BigInt(difference.sent + difference.saved));
    difference.writes.set(ROW_SLOT, isRepeatable ? (digest << POINT_BITS) | points : undefined);
    return difference;
  }

  /** The first key names the user. It has a digest like any other, which stands for the user's existence. */
  #compareMembers(
    body: string,
    known: Digests,
  ): Difference & { writes: Map<number, bigint | undefined>; isRepeatable: boolean } {
    const { columns: names, cells } = parseJsonObject(body);
    const columns = this.#shapes.get(names) ?? names.map((name, index) => this.#columnOf(name, index === 0));
    this.#shapes.set(names, columns);
    const isSet = (name: string): boolean => cells[names.lastIndexOf(name)] === true;
    // Braze skips an unknown user without saying so. One with a Braze ID can never be created later.
    const isOpaque = isSet('_merge_objects') || (isSet('_update_existing_only') && names[0] !== 'braze_id');
    const writes = new Map<number, bigint | undefined>();
    const digests = columns.map((column, index) => (isOpaque ? undefined : this.#digestOf(column, cells[index])));
    const isNew = ({ slot }: Column, index: number): boolean =>
      !this.#changesOnly || digests[index] === undefined || known.get(slot) !== digests[index] || writes.has(slot);
    // A subscription belongs to the address, so a new address may have changed it.
    if (columns.some((column, index) => column.isContact && isNew(column, index)))
      for (const slot of this.#subscriptionSlots) writes.set(slot, undefined);
    let [sent, saved, left] = [0, 0, 0];
    const kept = columns.map((column, index): Value => {
      if (column.isControl) return cells[index];
      if (isNew(column, index)) {
        writes.set(column.slot, digests[index]);
        sent += column.points;
      } else if (index > 0) {
        saved += column.points;
        left += 1;
        return undefined;
      }
      return cells[index];
    });
    return {
      body: writes.size === 0 ? undefined : left === 0 ? body : jsonObjectOf(names, kept),
      writes,
      sent,
      saved,
      isRepeatable: !digests.includes(undefined),
    };
  }

  #digestOf({ seeds }: Column, cell: Value): bigint | undefined {
    if (typeof cell === 'string') return this.#hasher.h64(cell, seeds[0]);
    return isOperation(cell) ? undefined : this.#hasher.h64(textOf(cell), seeds[1]);
  }

  #columnOf(name: string, isUser = false): Column {
    const seed = this.#hasher.h64(name, this.#seed);
    return {
      // Small enough for V8 to need no allocation. Two names in one slot only push out each other's digest.
      slot: this.#hasher.h32(name) >> 1,
      seeds: [seed, seed ^ 1n],
      isControl: !isUser && CONTROL_KEYS.has(name),
      isContact: isContact(name as IdentifierKind),
      points: isUser || UNBILLED.has(name) ? 0 : 1,
    };
  }
}

/** Without `workspace`, two keys may or may not be for one workspace: they share a space, but no digest. */
export async function brazeComparer(connection: Connection | undefined, target: Target): Promise<Comparer> {
  const { url = '', workspace, apiKey = '' } = connection ?? {};
  const { dataType, changesOnly = false, refreshAfter = REFRESH_AFTER_MS } = target;
  const attributes = new Attributes(await xxhash(), workspace ?? apiKey, changesOnly);
  return {
    space: hash('sha256', `braze/${URL.parse(url)?.host}/${workspace ?? ''}`, 'base64url').slice(0, 8),
    changesOnly,
    refreshAfter,
    subjectOf,
    otherKinds: (kind) => KINDS.filter((other) => other !== kind),
    compare: (body, known) =>
      dataType === 'attributes' ? attributes.compare(body, known) : { body, writes: 'removal', sent: 0, saved: 0 },
  };
}
