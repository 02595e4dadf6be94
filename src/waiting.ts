import { setTimeout } from 'node:timers/promises';

const FIRST_BACKOFF_MS = 200;
// Short, so that a sync is moving again soon after an outage ends.
const LONGEST_BACKOFF_MS = 10_000;

/** Returns early, without an error, once the signal is aborted. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => {});
}

/** The pause after this many failures in a row, with jitter. */
export function backoff(failures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
}

/** Asks until the answer is truthy. Gives `undefined` if the signal is aborted first. */
export async function pollUntil<T>(
  ask: () => Promise<T | undefined | false>,
  everyMs: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  while (!signal?.aborted) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(everyMs, signal);
  }
  return undefined;
}

/** Gives `undefined` if the work fails, or takes longer. */
export function within<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
  const signal = AbortSignal.timeout(ms);
  const late = new Promise<undefined>((resolve) => signal.addEventListener('abort', () => resolve(undefined)));
  return Promise.race([work(signal).catch(() => undefined), late]);
}
