import type { Answer } from '../../http.ts';
import { retryAt } from '../../retry-after.ts';

/** When the next request may go, in epoch milliseconds, if the reply asks for a pause. */
export function holdUntil({ status, headers }: Answer, now: number): number | undefined {
  if (status !== 429 && headers['x-ratelimit-remaining'] !== '0') return undefined;
  return retryAt(
    status,
    headers['x-ratelimit-retry-after'] ?? headers['retry-after'] ?? headers['x-ratelimit-reset'],
    now,
  );
}
