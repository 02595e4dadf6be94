import { z } from 'zod';
import type { Session } from './account.ts';
import { translate } from './dialect.ts';
import { malformed, Refusal } from './refusal.ts';

const name = z.string().optional();

const submission = z.strictObject({
  statement: z.string(),
  timeout: z.int().min(0).max(604_800).optional(),
  database: name,
  schema: name,
  warehouse: name,
  role: name,
  bindings: z.record(z.string(), z.strictObject({ type: z.string(), value: z.string() })).optional(),
  parameters: z
    .strictObject({
      timezone: z.literal('UTC').optional(),
      query_tag: name,
      client_result_chunk_size: z.int().min(16).max(160).default(160),
    })
    .prefault({}),
});

export type Submission = z.output<typeof submission>;

export function parseSubmission(body: string): Submission {
  try {
    return submission.parse(JSON.parse(body));
  } catch (error) {
    throw malformed((error as Error).message);
  }
}

/** The one query that a role with only SELECT may run, in DuckDB's dialect. */
export function compile({ statement, bindings }: Submission, session: Session): string {
  const [sql, ...more] = translate(statement, bindings, session);
  if (sql === undefined || more.length > 0) {
    throw new Refusal(422, '000008', 'Actual statement count did not match the desired statement count 1.', '0A000');
  }
  if (!/^(SELECT|WITH)\b/.test(sql))
    throw new Refusal(422, '003001', 'SQL access control error: Insufficient privileges.', '42501');
  if (session.warehouse === null && /\bFROM\b/.test(sql) && !sql.endsWith('LIMIT 0')) {
    throw new Refusal(422, '000606', 'No active warehouse selected in the current session.', '57P03');
  }
  return sql;
}
