import pg from 'pg';
import { causeOf, Fault } from '../../../fault.ts';
import { printable } from '../../../printable.ts';

/** SQLSTATE classes that a row can cause: cardinality, data, constraints, limits, and a trigger's RAISE. */
export const ROW_ERROR_CLASSES = ['21', '22', '23', '54', 'P0'];

const GOES_ON = 'Loading goes on by itself.';

/** By SQLSTATE or the start of one. */
const REMEDIES: readonly (readonly [states: RegExp, code: string, remedy: string])[] = [
  [/^28/, 'postgres_login', "Correct the user and password in the destination's `url`, or the server's pg_hba.conf."],
  [/^3D000/, 'postgres_no_database', "Create the database, or correct the destination's `url`."],
  [/^3F000/, 'postgres_no_schema', "Create the schema, or correct the sync's `schema`."],
  [/^42501/, 'postgres_privilege', 'Grant the privilege. `headgate check` names what is missing.'],
  [/^25006/, 'postgres_read_only', 'Make the database writable, or point `url` at the primary server.'],
  [/^53100/, 'postgres_disk_full', "Free some space on the server's disk."],
  [/^53/, 'postgres_overloaded', 'The server is short of memory or connections. Give it more, or lower `maxFiles`.'],
  [/^(?:55P03|40)/, 'postgres_locked', 'Another transaction holds the table or its rows. If this lasts, end it.'],
  [/^57014/, 'postgres_cancelled', "If this repeats, raise the user's statement_timeout."],
  [/^(?:42P01|42703|42804)/, 'postgres_table_changed', `The table changed during the run. ${GOES_ON}`],
  [/^(?:08|57|25P03)/, 'postgres_unreachable', `${GOES_ON} If this lasts, look at the server.`],
];

export function isRowError(error: unknown): boolean {
  return error instanceof pg.DatabaseError && ROW_ERROR_CLASSES.includes(error.code?.slice(0, 2) ?? '');
}

/** Whatever is no row's fault makes the sync wait, except a table that would have too many columns. */
export function faultOf(error: unknown, server: string): Fault {
  if (error instanceof Fault) return error;
  if (!(error instanceof pg.DatabaseError)) {
    const cause = causeOf(error);
    const message = `PostgreSQL at ${server} cannot be reached: ${cause}. Check the server, the network and the destination's \`url\`.`;
    return new Fault('wait', 'postgres_unreachable', message);
  }
  const state = error.code ?? '';
  if (state === '54011') {
    const remedy = 'Drop some under `fields`, or set `newFields: ignore`.';
    return new Fault('fail', 'too_many_columns', `A table has room for 1600 columns. ${remedy}`);
  }
  if (state === '22P05') {
    const message = "The database's encoding lacks a character of the text. Remove it, or use a UTF8 database.";
    return new Fault('wait', 'untranslatable_text', message);
  }
  const known = REMEDIES.find(([states]) => states.test(state));
  // The text of an unforeseen error may quote a row.
  if (!known) {
    const message = `PostgreSQL at ${server} answered with error ${state}. The server's log has the cause.`;
    return new Fault('wait', 'postgres_error', message);
  }
  return new Fault('wait', known[1], `PostgreSQL at ${server} says: ${printable(error.message)}. ${known[2]}`);
}
