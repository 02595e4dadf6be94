/** Each endpoint gets this allowance, in fixed windows that follow the clock. */
export interface RateLimit {
  readonly requests: number;
  readonly perMs: number;
  /**
   * `epoch` (the default): X-RateLimit-Reset is a time. `seconds-left`: it is a wait.
   * `retry-after`: like `seconds-left`, but a 429 carries only X-Ratelimit-Retry-After.
   */
  readonly style?: 'epoch' | 'seconds-left' | 'retry-after';
}

interface Admission {
  readonly allowed: boolean;
  readonly headers: Record<string, string>;
}

export class RateWindows {
  readonly #windows = new Map<string, { end: number; used: number }>();

  admit(budget: string, { requests, perMs, style = 'epoch' }: RateLimit): Admission {
    const now = Date.now();
    const end = now - (now % perMs) + perMs;
    const window = this.#windows.get(budget);
    const used = window?.end === end ? window.used + 1 : 1;
    this.#windows.set(budget, { end, used });

    const allowed = used <= requests;
    const secondsLeft = String(Math.ceil((end - now) / 1000));
    if (!allowed && style === 'retry-after') return { allowed, headers: { 'x-ratelimit-retry-after': secondsLeft } };
    const headers = {
      'x-ratelimit-limit': String(requests),
      'x-ratelimit-remaining': String(Math.max(0, requests - used)),
      'x-ratelimit-reset': style === 'epoch' ? String(Math.ceil(end / 1000)) : secondsLeft,
    };
    return { allowed, headers };
  }
}
