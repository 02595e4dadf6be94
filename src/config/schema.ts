import { z } from 'zod';
import { isPrivateLine } from '../destinations/http-settings.ts';
import { fieldsSchema } from '../prepare/field-settings.ts';
import { duration } from './duration.ts';

const text = z.string().min(1);
const count = z.int().min(0);
const mapping = z.record(z.string(), z.unknown());

/** So many rows, or a percentage of those read. */
export type Threshold = { readonly rows: number } | { readonly percent: number };

const threshold = z
  .union([count, z.string().regex(/^\d{1,2}(\.\d+)?%$/)], 'must be a number of rows, or a share such as 5%')
  .transform(
    (value): Threshold => (typeof value === 'number' ? { rows: value } : { percent: Number.parseFloat(value) }),
  );

/** A date or a time in ISO 8601, as epoch milliseconds. Without a zone it is UTC. */
export const instant = z
  .union(
    [z.iso.date(), z.iso.datetime({ offset: true, local: true })],
    'must be a time such as 2026-01-31 or 2026-01-31T09:00:00Z',
  )
  .transform((time): number => Date.parse(/T[\d:.]+$/.test(time) ? `${time}Z` : time));

export const name = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'a name is up to 64 letters, digits, dots, hyphens and underscores');

export const smtpSchema = z.strictObject({
  url: z.url({ protocol: /^smtps?$/, error: 'must be a URL such as smtp://user:password@host:587' }),
  from: text,
});

export const temporalSchema = z.strictObject({
  address: text.optional(),
  namespace: text.optional(),
  taskQueue: text.default('headgate'),
  searchAttributes: z.boolean().default(false),
});

const PORT_HINT = 'must be a port, from 1 to 65535';

// Text too, so that each worker on a host can take its own from the environment.
const port = z
  .union([z.int(), z.string().regex(/^\d+$/, PORT_HINT).transform(Number)], PORT_HINT)
  .pipe(z.number().min(1, PORT_HINT).max(65_535, PORT_HINT));

export const monitoringSchema = z.strictObject({ port, host: text.default('127.0.0.1') });

export const apiSchema = monitoringSchema.extend({
  token: z
    .string()
    .regex(/^[\w.~+/-]{16,}=*$/, 'must be 16 or more letters, digits or -._~+/; `openssl rand -hex 32` makes one'),
});

export const fileSchema = z.strictObject({
  ledger: text.default('.headgate/ledger.db'),
  keepRejects: duration.prefault('30d'),
  temporal: temporalSchema.prefault({}),
  smtp: mapping.optional(),
  monitoring: mapping.optional(),
  api: mapping.optional(),
  sources: z.record(name, mapping).default({}),
  destinations: z.record(name, mapping).default({}),
  syncs: z.record(name, mapping).default({}),
});

/** The keys of every destination. */
export const destinationSchema = z.strictObject({ type: text, hashSalt: text.optional() });

export const notifySchema = z.strictObject({
  emails: z.array(z.email({ pattern: z.regexes.html5Email })).default([]),
  rejected: z
    .union([z.boolean(), threshold], 'must be true, false, a number of rows, or a share such as 5%')
    .default(true),
  success: z.boolean().default(false),
  waitingFor: duration.prefault('30s'),
  webhook: text.optional(),
  noFileFor: duration.pipe(z.number().min(1000, 'must be 1s or more')).optional(),
  recovery: z.boolean().default(true),
});

export const webhookUrl = z.string().refine((address): boolean => {
  const url = URL.parse(address);
  return url !== null && !url.username && !url.password && isPrivateLine(url);
}, 'must be an https URL with no user or password before the host; plain http is only for loopback');

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone: name })) && !/^[+-]/.test(name);
  } catch {
    return false;
  }
}

const scheduleSchema = z
  .strictObject({
    every: duration.pipe(z.number().min(1000, 'must be 1s or more')).optional(),
    cron: z
      .string()
      .regex(/^\s*(?:@\w+|(?:[\w*?,/-]+\s+){4}[\w*?,/-]+)\s*$/, 'must have five fields, such as "0 8 * * *"')
      .optional(),
    timezone: z.string().refine(isTimeZone, 'must be a time zone such as Europe/Berlin').optional(),
    until: instant.optional(),
    for: duration.optional(),
  })
  .refine(({ every, cron }) => (every === undefined) !== (cron === undefined), 'needs exactly one of every and cron')
  .refine(({ cron, timezone }) => cron || !timezone, { path: ['timezone'], error: 'applies only with cron' })
  .refine(({ until, for: lasts }) => until === undefined || lasts === undefined, 'takes only one of until and for');

export type SyncSchedule = z.output<typeof scheduleSchema>;

export const syncSchema = z.strictObject({
  from: z.looseObject({ source: text }),
  to: z.looseObject({ destination: text }),
  schedule: scheduleSchema.optional(),
  fields: fieldsSchema.prefault({}),
  ordered: z.boolean().optional(),
  maxRejected: threshold.optional(),
  notify: notifySchema.prefault({}),
  integrationId: z.guid('must be a UUID').toLowerCase().optional(),
});

/** The keys of every sync's `from`. */
export const fromSchema = z.strictObject({ source: text, since: instant.optional() });

/** Those that a source of files adds, beside the formats' own. */
export const filesSchema = z.strictObject({
  referenceFile: text.optional(),
  listEvery: z
    .union([z.literal('off'), duration.pipe(z.number().min(1000))], 'must be a duration such as 1h, or off')
    .optional(),
  settle: duration.optional(),
});

/** Those that a source of query results adds. */
export const querySchema = z.strictObject({ lookback: duration.prefault('1h') });

/** The keys of every sync's `to`. */
export const toSchema = z.strictObject({
  destination: text,
  resendWindow: z.int().min(1).max(1_000_000).optional(),
  onDoubt: z.enum(['resend', 'reject']).optional(),
  maxFiles: z.int().min(1).max(100).optional(),
  maxDeletes: count.default(10_000),
});
