import { Fault } from '../../../fault.ts';
import { cutName } from '../rows/names.ts';
import type { TableColumn, TableDefinition } from '../rows/table.ts';
import type { Target } from '../settings.ts';
import { type Client, tableSql } from './database.ts';

/** Starts the comment on a column whose name was cut, so that another long name is not taken for it. */
export const FULL_NAME = 'Full name: ';

const TABLE = `
  SELECT c.oid, c.relkind IN ('r', 'p') AS "isTable", pg_has_role(c.relowner, 'USAGE') AS "isOwned",
    row_security_active(c.oid) AS "hasRowSecurity",
    (SELECT coalesce(json_agg(ARRAY(
        SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (i.indkey[0:i.indnkeyatts - 1])
      )), '[]')
      FROM pg_index i
      WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
    ) AS "uniqueKeys"
  FROM pg_class c WHERE c.oid = to_regclass($1)`;

const COLUMNS = `
  SELECT a.attname AS name, col_description(a.attrelid, a.attnum) AS comment, a.attgenerated <> '' AS "isGenerated",
    format_type(a.atttypid, a.atttypmod) AS type,
    (WITH RECURSIVE bases (type, modifier, depth) AS (
        SELECT a.atttypid, a.atttypmod, 0
        UNION ALL
        SELECT typbasetype, typtypmod, depth + 1 FROM bases JOIN pg_type ON oid = type WHERE typtype = 'd'
      ) SELECT format_type(type, modifier) FROM bases ORDER BY depth DESC LIMIT 1
    ) AS "baseType",
    CASE WHEN a.attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence($2, a.attname))
      ELSE coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(t.typdefaultbin, 0)) END AS fallback
  FROM pg_attribute a
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
  WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
  ORDER BY a.attnum`;

export async function readTable(client: Client, target: Target): Promise<TableDefinition | undefined> {
  const name = tableSql(target);
  type Found = Omit<TableDefinition, 'columns'> & { oid: number; isTable: boolean };
  const [table] = (await client.query<Found>(TABLE, [name])).rows;
  if (!table) return undefined;
  if (!table.isTable) {
    throw new Fault(
      'wait',
      'postgres_not_a_table',
      `${name} exists, but is not a table. Correct the sync's \`table\`.`,
    );
  }
  const { rows } = await client.query<Omit<TableColumn, 'fullName'> & { comment: string | null }>(COLUMNS, [
    table.oid,
    name,
  ]);
  const columns = rows.map(({ comment, ...column }): TableColumn => {
    const noted = comment?.startsWith(FULL_NAME) ? comment.slice(FULL_NAME.length) : '';
    return { ...column, fullName: cutName(noted) === column.name ? noted : column.name };
  });
  return { ...table, columns };
}
