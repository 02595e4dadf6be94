import type { Answer } from '../../http.ts';

/** Braze's longest window, which also bounds the harm of a wrong clock or header. */
const MAX_HOLD_MS = 3_600_000;
const DEFAULT_HOLD_MS = 1000;
/** X-RateLimit-Reset is a moment in epoch seconds or, under some contracts, the seconds left. */
const FIRST_EPOCH_SECOND = 1_000_000_000;

/** When the next request may go, in epoch milliseconds, if the reply asks for a pause. */
export function holdUntil({ status, headers }: Answer, now: number): number | undefined {
  if (status !== 429 && headers['x-ratelimit-remaining'] !== '0') return undefined;
  const header = String(headers['x-ratelimit-retry-after'] ?? headers['retry-after'] ?? headers['x-ratelimit-reset']);
  const seconds = Number(header);
  const moment = Number.isNaN(seconds) ? Date.parse(header) : seconds * 1000 + (seconds < FIRST_EPOCH_SECOND ? now : 0);
  if (moment > now) return Math.min(Math.ceil(moment), now + MAX_HOLD_MS);
  return status === 429 ? now + DEFAULT_HOLD_MS : undefined;
}
