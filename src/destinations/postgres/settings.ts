import { z } from 'zod';
import { columnKey } from '../../rows/value.ts';
import { CHECKPOINT_TABLE, cutName, MOST_NAME_BYTES } from './rows/names.ts';

/** An unescaped `/`, `?` or `#` in a password would move its other parts to where messages show them. */
function isConnectionUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url || !/^postgres(?:ql)?:$/.test(url.protocol) || url.hash || url.pathname.includes('@')) return false;
  return url.pathname !== '' || !url.search.includes('@');
}

export const connection = z.strictObject({
  url: z
    .string()
    .refine(
      isConnectionUrl,
      'must be a URL such as postgres://user:password@host:5432/database, with any / ? # @ in the password percent-encoded',
    ),
});
export type Connection = z.infer<typeof connection>;

function identifier(what: string): z.ZodString {
  return z
    .string(`must name ${what}`)
    .regex(/^[^\0]+$/, `must name ${what}`)
    .refine((name: string): boolean => cutName(name) === name, `must be ${MOST_NAME_BYTES} bytes at most`);
}

const keyColumn = z.string().trim().min(1);

const targetKeys = z.strictObject({
  schema: identifier('a schema').default('public'),
  table: identifier('the table to load')
    .refine((name: string): boolean => name !== CHECKPOINT_TABLE, 'is where Headgate keeps its checkpoints')
    .refine((name: string): boolean => !name.includes('.'), "must be the table's own name; give the rest as `schema`"),
  mode: z.enum(['append', 'upsert']).default('append'),
  key: z.union([keyColumn.transform((name) => [name]), z.array(keyColumn)], 'must list column names').default([]),
  newFields: z.enum(['add', 'ignore']).default('add'),
  onFileChange: z.enum(['append', 'replace']).default('append'),
});
export type Target = z.infer<typeof targetKeys>;

export const target = targetKeys.superRefine(({ mode, key, onFileChange }, context): void => {
  const refuse = (name: string, message: string): void => context.addIssue({ code: 'custom', path: [name], message });
  if (mode === 'upsert' && key.length === 0) refuse('key', 'must list the columns that identify a row, for upsert');
  if (mode === 'append' && key.length > 0) refuse('key', 'needs mode: upsert');
  if (new Set(key.map(columnKey)).size < key.length) refuse('key', 'names a column twice');
  if (mode === 'upsert' && onFileChange === 'replace') refuse('onFileChange', 'replace needs mode: append');
});
