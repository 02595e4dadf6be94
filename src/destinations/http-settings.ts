import { z } from 'zod';
import { duration } from '../config/duration.ts';

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

/** Whether no one on the network can read what is sent to it. */
export function isPrivateLine({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostname));
}

function isEndpoint(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.username || url.password || url.search || url.hash) return false;
  return isPrivateLine(url);
}

/** A URL that keys may be sent to, and that messages may show. */
export function endpointUrl(example: string): z.ZodString {
  return z.string().refine(isEndpoint, {
    error: `must be a REST endpoint such as ${example}, with no password or query; plain http is only for loopback`,
    abort: true,
  });
}

/** A secret that is sent in a header. */
export function headerSecret(what: string): z.ZodString {
  return z
    .string()
    .trim()
    .regex(/^[!-~]+$/, `must be ${what}, which is not empty and has no spaces`);
}

const span = duration.pipe(z.number().positive('must be longer than 0').max(86_400_000, 'must be 1d at most'));

export const timeout = span.default(60_000);

export const concurrency = z.int().min(1).max(1024);

export const rateLimit = z
  .union(
    [z.literal('off'), z.strictObject({ requests: z.int().positive(), per: span })],
    'must be off, or a rate such as { requests: 3000, per: 3s }',
  )
  .optional();
