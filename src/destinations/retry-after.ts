/** Braze's longest window, which also bounds the harm of a wrong clock or header. */
const MAX_HOLD_MS = 3_600_000;
const DEFAULT_HOLD_MS = 1000;
/** A number is a moment in epoch seconds, or else the seconds left. */
const FIRST_EPOCH_SECOND = 1_000_000_000;

/** When the next request may go, in epoch milliseconds, by a header such as Retry-After. A 429 always gets a pause. */
export function retryAt(status: number, header: string | string[] | undefined, now: number): number | undefined {
  const seconds = Number(String(header));
  const moment = Number.isNaN(seconds)
    ? Date.parse(String(header))
    : seconds * 1000 + (seconds < FIRST_EPOCH_SECOND ? now : 0);
  if (moment > now) return Math.min(Math.ceil(moment), now + MAX_HOLD_MS);
  return status === 429 ? now + DEFAULT_HOLD_MS : undefined;
}
