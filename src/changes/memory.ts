import type { Difference, Digests } from './comparer.ts';

/** A write that may be on its way. */
interface Claim {
  readonly writer: number;
  readonly until: number;
}

// Far longer than a request takes. A writer that outlasts its claim takes its digests back when it settles.
const CLAIM_MS = 300_000;
/** In place of a writer: the write is over for us, but may still land. */
const NOBODY = 0;
const [HEAD_BYTES, CLAIM_BYTES, DIGEST_BYTES] = [12, 12, 12];
const [CONTESTED, SENT] = [1, 2];

const NO_DIGESTS = new DataView(new ArrayBuffer(0));

/** What is known of one subject. When two runs write at once nobody knows which came last, so neither saves a digest. */
export class Memory implements Digests {
  /** Something has been sent, so it is not all taken on trust by `backfill --prime`. */
  hasBeenSent = false;
  #since: number;
  #claims: Claim[] = [];
  #isContested = false;
  /** Most memories are only looked at, so their digests stay as they were stored until one changes. */
  #held: DataView | Map<number, bigint> = NO_DIGESTS;

  constructor(now: number, stored?: Uint8Array) {
    this.#since = now;
    if (stored) this.#decode(new DataView(stored.buffer, stored.byteOffset, stored.length), now);
  }

  get(slot: number): bigint | undefined {
    const held = this.#held;
    if (held instanceof Map) return held.get(slot);
    for (let at = 0; at < held.byteLength; at += DIGEST_BYTES)
      if (held.getInt32(at) === slot) return held.getBigUint64(at + 4);
    return undefined;
  }

  /** Other writers can change a subject too, so nothing is trusted for ever. */
  expire(now: number, lifeMs: number): void {
    if (now < this.#since + lifeMs) return;
    this.#digests.clear();
    this.#since = now;
  }

  /** When there is no more use in keeping it. */
  keepUntil(lifeMs: number): number {
    return Math.max(this.#digests.size > 0 ? this.#since + lifeMs : 0, ...this.#claims.map(({ until }) => until));
  }

  /** Comes before a write is sent. */
  claim(writer: number, writes: Difference['writes'], now: number): void {
    this.#release(writer);
    this.#invalidate(writes);
    this.#hold(writer, now);
    this.hasBeenSent = true;
  }

  /** Comes after it. A write that is `lingering` may take effect after those that follow it. */
  settle(
    writer: number,
    writes: Difference['writes'],
    outcome: 'accepted' | 'refused' | 'lingering',
    now: number,
  ): void {
    const wasAlone = !this.#isContested && this.#claims.some((claim) => claim.writer === writer);
    this.#release(writer);
    this.#invalidate(writes);
    this.#isContested = this.#claims.length > 0;
    if (outcome === 'lingering' || writes === 'removal') {
      this.#release(NOBODY);
      this.#hold(NOBODY, now);
    } else if (outcome === 'accepted' && wasAlone) this.assume(writes);
  }

  /** Takes a write for done. */
  assume(writes: Difference['writes']): void {
    this.#invalidate(writes);
    if (writes !== 'removal')
      for (const [slot, digest] of writes) if (digest !== undefined) this.#digests.set(slot, digest);
  }

  encode(): Uint8Array {
    const bytes = Buffer.allocUnsafe(
      HEAD_BYTES + this.#claims.length * CLAIM_BYTES + this.#digests.size * DIGEST_BYTES,
    );
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    view.setFloat64(0, this.#since);
    view.setUint16(8, (this.#isContested ? CONTESTED : 0) | (this.hasBeenSent ? SENT : 0));
    view.setUint16(10, this.#claims.length);
    let at = HEAD_BYTES;
    for (const { writer, until } of this.#claims) {
      view.setUint32(at, writer);
      view.setFloat64(at + 4, until);
      at += CLAIM_BYTES;
    }
    for (const [slot, digest] of this.#digests) {
      view.setInt32(at, slot);
      view.setBigUint64(at + 4, digest);
      at += DIGEST_BYTES;
    }
    return bytes;
  }

  #decode(view: DataView, now: number): void {
    this.#since = view.getFloat64(0);
    let at = HEAD_BYTES;
    for (let left = view.getUint16(10); left > 0; left--, at += CLAIM_BYTES) {
      const until = view.getFloat64(at + 4);
      if (until > now) this.#claims.push({ writer: view.getUint32(at), until });
    }
    this.#held = new DataView(view.buffer, view.byteOffset + at, view.byteLength - at);
    this.#isContested = this.#claims.length > 0 && (view.getUint16(8) & CONTESTED) !== 0;
    this.hasBeenSent = (view.getUint16(8) & SENT) !== 0;
  }

  get #digests(): Map<number, bigint> {
    const held = this.#held;
    if (held instanceof Map) return held;
    this.#held = new Map();
    for (let at = 0; at < held.byteLength; at += DIGEST_BYTES)
      this.#held.set(held.getInt32(at), held.getBigUint64(at + 4));
    return this.#held;
  }

  #invalidate(writes: Difference['writes']): void {
    if (writes === 'removal') this.#digests.clear();
    else for (const slot of writes.keys()) this.#digests.delete(slot);
  }

  #hold(writer: number, now: number): void {
    this.#isContested = this.#claims.length > 0;
    this.#claims.push({ writer, until: now + CLAIM_MS });
  }

  #release(writer: number): void {
    this.#claims = this.#claims.filter((claim) => claim.writer !== writer);
  }
}
