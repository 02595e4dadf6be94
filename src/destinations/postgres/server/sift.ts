import { type Client, copy, literal } from './database.ts';
import { ROW_ERROR_CLASSES } from './faults.ts';
import { type Line, STAGED, spell } from './lines.ts';
import type { Refusal } from './refusals.ts';
import { applyStatement, createStage, STAGE, type TableLayout } from './statement.ts';

const REFUSED = 'pg_temp.headgate_refused';

/** Runs on the server, so that a refused row costs no round trip. `field` tells which value could not be read. */
function siftingBlock(layout: TableLayout): string {
  const { loaded } = layout.plan;
  const values = loaded.map((_, index) => `v${index} AS c${index}`).join(', ');
  return `
    #variable_conflict use_column
    DECLARE
      r record; field int; column_name text; rule text;
      ${loaded.map(({ baseType }, index) => `v${index} ${baseType};`).join(' ')}
    BEGIN
      FOR r IN SELECT * FROM ${STAGE} ORDER BY line LOOP
        BEGIN
          ${loaded.map((_, index) => `field := ${index}; v${index} := r.c${index};`).join(' ')}
          field := NULL;
          ${applyStatement(layout, `(SELECT ${values}, r.line, r.absent)`)};
        EXCEPTION WHEN ${ROW_ERROR_CLASSES.map((state) => `SQLSTATE '${state}000'`).join(' OR ')} THEN
          GET STACKED DIAGNOSTICS column_name = COLUMN_NAME, rule = CONSTRAINT_NAME;
          INSERT INTO ${REFUSED} VALUES (r.line, SQLSTATE, SQLERRM, field, column_name, rule);
        END;
      END LOOP;
    END`;
}

/** Loads the lines one by one, and returns why the others were refused, by their place in the batch. */
export async function sift(client: Client, layout: TableLayout, lines: readonly Line[]): Promise<Map<number, Refusal>> {
  await client.query(`
    ${createStage(layout.plan.loaded.map(() => 'text'))};
    CREATE TEMP TABLE ${REFUSED} (line float8, state text, message text, field int, "column" text, rule text)`);
  await copy(client, STAGE, spell(lines, STAGED));
  await client.query(`DO ${literal(siftingBlock(layout))}`);
  const { rows } = await client.query<Refusal & { line: number }>(`SELECT * FROM ${REFUSED}`);
  await client.query(`DROP TABLE ${STAGE}, ${REFUSED}`);
  const indexOf = new Map(lines.map(({ number, index }) => [number, index]));
  return new Map(rows.map((refusal) => [indexOf.get(refusal.line) as number, refusal]));
}
