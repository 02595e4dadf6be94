import type { Problem } from '../../../fault.ts';
import { shown } from '../rows/names.ts';
import type { Client } from './database.ts';
import type { TableLayout } from './statement.ts';

/** What PostgreSQL said of a row. */
export interface Refusal {
  readonly state: string;
  readonly message: string;
  /** The place of the value that could not be read as its column's type. */
  readonly field: number | null;
  readonly column: string;
  /** The name of a constraint or of an index. */
  readonly rule: string;
}

interface Rule {
  readonly name: string;
  readonly columns: readonly string[];
  readonly definition: string;
}

/** Those of the table, of its partitions, and of its columns' domains. */
const RULES = `
  WITH tables AS (SELECT $1::regclass AS id UNION SELECT relid FROM pg_partition_tree($1::regclass))
  SELECT (SELECT relname FROM pg_class WHERE oid = i.indexrelid) AS name,
    ARRAY(SELECT pg_get_indexdef(i.indexrelid, n, true) FROM generate_series(1, i.indnkeyatts) n) AS columns, '' AS definition
  FROM pg_index i WHERE i.indrelid IN (TABLE tables)
  UNION ALL
  SELECT c.conname, array_agg(quote_ident(a.attname) ORDER BY a.attnum), pg_get_constraintdef(c.oid, true)
  FROM pg_constraint c JOIN pg_attribute a
    ON (a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)) OR a.atttypid = c.contypid
  WHERE a.attrelid IN (TABLE tables) AND c.contype IN ('c', 'f') GROUP BY c.oid, c.conname`;

const BY_STATE: Readonly<Record<string, readonly [code: string, remedy: string]>> = {
  '23502': ['not_null_violation', 'Give the row a value, or let the column be null.'],
  '23503': ['foreign_key_violation', 'Load the row that it refers to, then replay this one.'],
  '23505': ['unique_violation', 'Another row has this value. Correct one of them, or upsert on that key.'],
  '23514': ['check_violation', 'Correct the value, or change the constraint.'],
  '22003': ['out_of_range', 'Correct the value, or widen the column.'],
};
const UNREADABLE = ['invalid_value', "Correct the value, or change the column's type."] as const;
const OTHER = ['refused_by_table', "Correct the row, or change the table's rules."] as const;

function problemOf({ state, message, field, column }: Refusal, rule: Rule | undefined, { plan }: TableLayout): Problem {
  const read = field === null ? undefined : plan.loaded[field];
  const columns = read ? `${shown(read.name)} (${read.type})` : column ? shown(column) : rule?.columns.join(', ');
  const [code, remedy] = BY_STATE[state] ?? (read ? UNREADABLE : OTHER);
  const definition = rule?.definition ? `, ${rule.definition}` : '';
  return { code, message: `${columns ? `Column ${columns}: ` : ''}${message}${definition}. ${remedy}` };
}

/** Words each refusal with its column and its fix. */
export async function explain(
  client: Client,
  layout: TableLayout,
  refused: ReadonlyMap<number, Refusal>,
): Promise<Map<number, Problem>> {
  const rules = new Map((await client.query<Rule>(RULES, [layout.table])).rows.map((rule) => [rule.name, rule]));
  return new Map([...refused].map(([index, refusal]) => [index, problemOf(refusal, rules.get(refusal.rule), layout)]));
}
