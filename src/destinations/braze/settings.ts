import { z } from 'zod';
import { duration } from '../../config/duration.ts';

const LOOPBACK = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

function isEndpoint(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.username || url.password || url.search || url.hash) return false;
  return url.protocol === 'https:' || (url.protocol === 'http:' && LOOPBACK.test(url.hostname));
}

const span = duration.pipe(z.number().positive('must be longer than 0').max(86_400_000, 'must be 1d at most'));

export const connection = z.strictObject({
  url: z
    .string()
    .refine(
      isEndpoint,
      'must be a REST endpoint such as https://rest.iad-01.braze.com, with no password or query; plain http is only for loopback',
    ),
  apiKey: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, 'must be a Braze REST API key, which is not empty and has no spaces'),
  workspace: z.string().min(1).optional(),
  rateLimit: z
    .union(
      [z.literal('off'), z.strictObject({ requests: z.int().positive(), per: span })],
      'must be off, or a rate such as { requests: 3000, per: 3s }',
    )
    .optional(),
  // Braze's default of 1,000 requests a second needs 100 in flight when a reply takes 100 ms.
  concurrency: z.int().min(1).max(1024).default(128),
  timeout: span.default(60_000),
});
export type Connection = z.infer<typeof connection>;

const targetKeys = z.strictObject({
  dataType: z.enum(['attributes', 'events', 'purchases', 'catalog', 'canvas-triggers', 'user-deletes']),
  catalog: z
    .string()
    .regex(/^[\w-]{1,250}$/, "must be a catalog's name: letters, digits, - and _")
    .optional(),
  canvasId: z.string().min(1).optional(),
  updateExistingOnly: z.boolean().optional(),
  mode: z.enum(['replace', 'edit']).optional(),
  payload: z.literal('columns').optional(),
  empty: z.enum(['keep', 'unset']).optional(),
});
export type Target = z.infer<typeof targetKeys>;
export type DataType = Target['dataType'];

const APPLIES_TO: readonly (readonly [keyof Target, readonly DataType[]])[] = [
  ['catalog', ['catalog']],
  ['canvasId', ['canvas-triggers']],
  ['updateExistingOnly', ['attributes', 'events', 'purchases']],
  ['mode', ['catalog']],
  ['payload', ['attributes', 'events', 'purchases', 'catalog', 'canvas-triggers']],
  ['empty', ['attributes', 'catalog']],
];

export const target = targetKeys.superRefine((keys: Target, context: z.RefinementCtx): void => {
  const refuse = (key: keyof Target, message: string): void =>
    context.addIssue({ code: 'custom', path: [key], message });
  const { dataType } = keys;
  for (const [key, types] of APPLIES_TO) {
    if (keys[key] !== undefined && !types.includes(dataType))
      refuse(key, `applies only to dataType ${types.join(', ')}`);
  }
  if (dataType === 'catalog' && keys.catalog === undefined) refuse('catalog', 'is required with dataType catalog');
  if (dataType === 'canvas-triggers' && !keys.canvasId) refuse('canvasId', 'is required with dataType canvas-triggers');
  if (keys.empty && !keys.payload) refuse('empty', 'applies only with payload: columns');
  if (keys.empty === 'keep' && dataType === 'catalog' && keys.mode !== 'edit') {
    refuse('empty', 'can be keep only with mode: edit, since a replaced item keeps nothing');
  }
});

export interface CatalogField {
  readonly name: string;
  readonly type: string;
}

export interface Plan {
  readonly target: Target;
  /** The catalog's fields, where Braze could be asked. */
  readonly fields?: readonly CatalogField[];
}
