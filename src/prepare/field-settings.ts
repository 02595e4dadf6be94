import { z } from 'zod';
import { numberFormat, timestampFormat } from '../rows/coerce.ts';
import { columnKey } from '../rows/value.ts';

const FORMATS: Readonly<Record<string, z.ZodType>> = {
  number: numberFormat,
  integer: numberFormat,
  timestamp: timestampFormat,
};

export const fieldSchema = z
  .strictObject({
    as: z.string().trim().min(1).optional(),
    type: z.enum(['string', 'number', 'integer', 'boolean', 'timestamp', 'json']).optional(),
    format: z.string().optional(),
    drop: z.boolean().optional(),
    mask: z.literal('hash').optional(),
  })
  .superRefine(({ as, type, format, drop, mask }, context): void => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    if (drop && (as || type || mask)) refuse('drop', 'cannot go with as, type or mask');
    if (mask && type) refuse('type', "cannot go with mask: a hash is made from the cell's own text, and is text");
    if (format === undefined) return;
    const formats = FORMATS[type ?? ''];
    if (!formats) refuse('format', 'needs type: number, integer or timestamp');
    const issue = formats?.safeParse(format).error?.issues[0];
    if (issue) refuse('format', issue.message);
  });

export type Field = z.output<typeof fieldSchema> & { readonly name: string };

/** By `columnKey`. */
export type Fields = ReadonlyMap<string, Field>;

// A Map, because a record would lose a column named __proto__.
export const fieldsSchema = z
  .preprocess(
    (value) => (value && typeof value === 'object' && !Array.isArray(value) ? new Map(Object.entries(value)) : value),
    z.map(z.string(), fieldSchema, 'must map column names to settings'),
  )
  .transform((byName, context): Fields => {
    const fields = new Map<string, Field>();
    for (const [name, settings] of byName) {
      const same = fields.get(columnKey(name));
      if (same) context.addIssue({ code: 'custom', path: [name], message: `is the same column as ${same.name}` });
      fields.set(columnKey(name), { ...settings, name });
    }
    return fields;
  });
