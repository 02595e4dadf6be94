import { z } from 'zod';
import { columnKey } from '../../rows/value.ts';
import { concurrency, endpointUrl, headerSecret, rateLimit, timeout } from '../http-settings.ts';

export const EXAMPLE_URL = 'https://cdp.example.com/v3/data';

export const connection = z.strictObject({
  url: endpointUrl(EXAMPLE_URL).refine(
    (url: string): boolean => /[^/]/.test(new URL(url).pathname),
    `must be the whole endpoint, with its path, such as ${EXAMPLE_URL}`,
  ),
  apiKey: headerSecret("the REST API source's API key"),
  passKey: headerSecret("the REST API source's pass key"),
  // HCL states no rate limit. This gives 640 events a second when a reply takes 100 ms.
  concurrency: concurrency.default(64),
  retries: z.int().min(0).max(100).optional(),
  rateLimit,
  timeout,
});
export type Connection = z.infer<typeof connection>;

/** The keys that have a meaning of their own at the top of a request. */
const ENVELOPE = ['type', 'eventname', 'properties', 'otherids', 'context', 'srcid', 'writekey', 'ts'];

function requiredName(what: string): z.ZodString {
  return z.string(`must name ${what}`).trim().min(1, `must name ${what}`);
}

const targetKeys = z.strictObject({
  userIdField: requiredName("the column that holds the user's id"),
  eventNameField: requiredName("the column that holds the event's name"),
  primaryIdentifier: requiredName("the tenant's primary identifier, such as identity").refine(
    (name: string): boolean => !ENVELOPE.includes(name.toLowerCase()),
    "is a key of the request itself; name the tenant's primary identifier, such as identity",
  ),
  eventType: z.enum(['track', 'identify']).default('track'),
  identifierInProperties: z.boolean().default(false),
  userOrder: z.enum(['keep', 'any']).default('keep'),
  batchSize: z.int().min(1).max(10_000).default(500),
});
export type Target = z.infer<typeof targetKeys>;

export const target = targetKeys.refine(
  ({ userIdField, eventNameField }: Target): boolean => columnKey(userIdField) !== columnKey(eventNameField),
  { path: ['eventNameField'], error: 'must name another column than userIdField does' },
);
