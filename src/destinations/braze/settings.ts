import { z } from 'zod';
import { duration } from '../../config/duration.ts';
import { concurrency, endpointUrl, headerSecret, rateLimit, timeout } from '../http-settings.ts';

export const connection = z.strictObject({
  url: endpointUrl('https://rest.iad-01.braze.com'),
  apiKey: headerSecret('a Braze REST API key'),
  workspace: z.string().min(1).optional(),
  rateLimit,
  // Braze's default of 1,000 requests a second needs 100 in flight when a reply takes 100 ms.
  concurrency: concurrency.default(128),
  timeout,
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
  changesOnly: z.boolean().optional(),
  refreshAfter: duration.optional(),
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
  ['changesOnly', ['attributes']],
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
  if (keys.refreshAfter !== undefined && !keys.changesOnly) refuse('refreshAfter', 'applies only with changesOnly');
  if (keys.changesOnly && keys.updateExistingOnly)
    refuse('changesOnly', 'cannot go with updateExistingOnly, because Braze does not say which users it skipped');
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
