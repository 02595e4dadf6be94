import { z } from 'zod';
import { duration } from '../../config/duration.ts';
import { endpointUrl } from '../../destinations/http-settings.ts';
import type { Place } from '../place.ts';
import { parseName, shown } from './names.ts';

const QUOTING = `a name with lower-case letters, spaces or hyphens needs double quotes, as in '"my name"'`;
const COMMENT_OR_QUOTE = /(--[^\n]*|\/\/[^\n]*|\/\*.*?\*\/)|'(?:[^'\\]|\\.)*'|"[^"]*"|(?<![\w$])\$\$.*?\$\$/gs;

const text = z.string().min(1);

/** Written as in SQL; read as Snowflake stores it. */
export const objectName = z
  .string()
  .transform(parseName)
  .refine((parts): boolean => parts.length === 1, `must be one name; ${QUOTING}`)
  .transform((parts): string => parts.join(''));

export const tableName = z
  .string()
  .transform(parseName)
  .refine(({ length }): boolean => length >= 1 && length <= 3, `must be a name such as DB.SCHEMA.TABLE; ${QUOTING}`);

export const loginName = z
  .string()
  .regex(/^[^\p{Cc}"]{1,255}$/u, "must be the user's login name, without quotes")
  .toUpperCase();

/** Without its closing semicolon, because it becomes a subquery. */
const oneQuery = z.string().transform((sql, context): string => {
  const code = sql.replace(COMMENT_OR_QUOTE, (found: string, comment?: string): string =>
    (comment ? ' ' : '_').repeat(found.length),
  );
  const statement = /^[\s(]*(?:select|with)\b[^;]*(?=[;\s]*$)/i.exec(code)?.[0];
  if (statement === undefined) context.addIssue({ code: 'custom', message: 'must be one SELECT statement' });
  else if (statement.includes('?')) context.addIssue({ code: 'custom', message: 'cannot have a ? placeholder' });
  return sql.slice(0, statement?.length);
});

export const snowflakeConnection = z
  .strictObject({
    type: z.literal('snowflake'),
    account: z
      .string()
      .regex(
        /^(?!.*\.snowflakecomputing\.)[\w-]+(?:\.[\w-]+)*$/i,
        'must be an account identifier such as myorg-myaccount, without https:// or .snowflakecomputing.com',
      ),
    user: loginName,
    privateKeyPath: text
      .refine((path): boolean => !/-----|\n/.test(path), "must be a file's path; the key itself goes in privateKey")
      .optional(),
    privateKey: text.optional(),
    privateKeyPassphrase: text.optional(),
    warehouse: objectName.optional(),
    role: objectName.optional(),
    database: objectName.optional(),
    schema: objectName.optional(),
    url: endpointUrl('https://myorg-myaccount.snowflakecomputing.com').optional(),
    timeout: duration
      .pipe(z.number().min(1000, 'must be 1s to 7d').max(604_800_000, 'must be 1s to 7d'))
      .prefault('1h'),
  })
  .refine(
    ({ privateKey, privateKeyPath }): boolean => (privateKey === undefined) !== (privateKeyPath === undefined),
    'needs exactly one of privateKeyPath, privateKey',
  );

export type SnowflakeConnection = z.output<typeof snowflakeConnection>;

export const snowflakeSelection = z
  .strictObject({
    table: tableName.optional(),
    query: oneQuery.optional(),
    updatedAt: z.union([text, z.literal(false)], "must be a column's name, or false").optional(),
  })
  .refine(
    ({ table, query }): boolean => (table === undefined) !== (query === undefined),
    'needs exactly one of table, query',
  );

export type SnowflakeSelection = z.output<typeof snowflakeSelection>;

/** Completed from the connection's `database` and `schema`, as far as they go. */
export function fullName(
  { database, schema }: Pick<SnowflakeConnection, 'database' | 'schema'>,
  table: readonly string[],
): string[] {
  const inSchema = table.length === 1 && schema ? [schema, ...table] : [...table];
  return inSchema.length === 2 && database ? [database, ...inSchema] : inSchema;
}

/** Editing a `query` leaves it the same. */
export function snowflakePlace(connection: SnowflakeConnection, { table }: SnowflakeSelection): Place {
  const folder = table ? shown(...fullName(connection, table)) : 'query';
  return { container: connection.account.toLowerCase(), folder, queue: '' };
}
