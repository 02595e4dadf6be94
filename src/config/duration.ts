import { z } from 'zod';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const DURATION = /^(\d+)(ms|s|m|h|d)$/;
const HINT = 'must be a duration such as 30s, 5m, 1h or 30d';

/** Text such as `5m`, as milliseconds. */
export const duration = z
  .string(HINT)
  .regex(DURATION, HINT)
  .transform((text: string): number => {
    const [, amount, unit] = DURATION.exec(text) as unknown as [string, string, keyof typeof UNIT_MS];
    return Number(amount) * UNIT_MS[unit];
  });
