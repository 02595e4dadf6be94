import { type Diagnosis, Fault } from '../../fault.ts';
import { printable } from '../../printable.ts';
import type { SnowflakeConnection } from './config.ts';
import { shown } from './names.ts';
import type { ApiReply } from './reply.ts';

const MAX_QUOTED = 300;
const CHECK_ACCOUNT = "Check the source's account (myorg-myaccount, with a hyphen), its url and the network.";

function named(what: string, name: string | undefined): string {
  return name === undefined ? `the user's default ${what}` : `the ${what} ${shown(name)}`;
}

export function warehouseFault({ warehouse, role }: SnowflakeConnection): Fault {
  return new Fault(
    'wait',
    'snowflake_warehouse',
    `Snowflake cannot use ${named('warehouse', warehouse)}. Set the source's warehouse to one that exists and resumes by itself, and GRANT USAGE on it to ${named('role', role)}.`,
  );
}

export function timeoutFault(): Fault {
  return new Fault(
    'wait',
    'snowflake_timeout',
    "The query ran out of time. Raise the source's timeout or the warehouse's STATEMENT_TIMEOUT_IN_SECONDS, or use a larger warehouse.",
  );
}

export function unreachableFault(url: string, error: unknown): Fault {
  const { name, cause } = error as Error & { cause?: NodeJS.ErrnoException };
  const message = `Snowflake at ${new URL(url).host} is not answering (${cause?.code ?? name}). ${CHECK_ACCOUNT}`;
  return new Fault('wait', 'snowflake_unreachable', message);
}

function diagnoseAccess(
  { status, code, message }: ApiReply,
  { user, role }: SnowflakeConnection,
  fingerprint: string,
): Diagnosis | undefined {
  if (code === '390420' || code === '390422' || (status !== 422 && message.includes('not allowed to access'))) {
    const address = / (\d+(?:\.\d+){3}) /.exec(message)?.[1] ?? "this host's address";
    return [
      'snowflake_network_policy',
      `A Snowflake network policy blocks ${address}. Allow it in the policy of the user ${user} or of the account.`,
    ];
  }
  if (code === '390186' || code === '390189') {
    return [
      'snowflake_role',
      `Snowflake does not let ${user} use ${named('role', role)}. Correct the source's role, or GRANT ROLE to the user.`,
    ];
  }
  if (code === '390201') {
    return [
      'snowflake_context',
      `The source's warehouse, database or schema does not exist, or is closed to ${named('role', role)}. Correct it, or GRANT USAGE on it.`,
    ];
  }
  if (status !== 401) return undefined;
  return [
    'snowflake_sign_in',
    `Snowflake refused the sign-in of ${user}. Check the source's account and user, this host's clock, and that DESCRIBE USER shows the key ${fingerprint}; \`headgate snowflake setup\` prints the SQL that sets it.`,
  ];
}

/** Only the compiler's messages are passed on: those of a running statement quote values from rows. */
function diagnoseStatement({ code, message, statementHandle }: ApiReply, { role }: SnowflakeConnection): Diagnosis {
  const said = printable(
    message
      .replace(/\s+/g, ' ')
      .slice(0, MAX_QUOTED)
      .replace(/[. ]+$/, ''),
  );
  if (code === '090105' || code === '090106') {
    return [
      'snowflake_no_table',
      "The table's name is incomplete. Write it as DB.SCHEMA.TABLE, or set the source's database and schema.",
    ];
  }
  if (code === '002003' || code === '003001') {
    return [
      'snowflake_no_table',
      `${said}. Correct the name, or give ${named('role', role)} USAGE on the database and schema and SELECT on the table.`,
    ];
  }
  if (message.startsWith('SQL compilation error'))
    return ['snowflake_bad_sql', `${said}. Correct the sync's query, or the view.`];
  return [
    'snowflake_query_failed',
    `The query failed with Snowflake's error ${code}. Its text may quote a row, so read it in Snowflake's query history, under the id ${statementHandle}.`,
  ];
}

function diagnoseStatus({ status, code }: ApiReply): Diagnosis {
  const answer = `Snowflake answered with HTTP ${status}${code && ` (${code})`}.`;
  if (status === 429) return ['snowflake_busy', `${answer} If this lasts, run fewer queries at once.`];
  if (status >= 500) return ['snowflake_unavailable', `${answer} If this lasts, see its status page.`];
  return ['snowflake_refused', `${answer} ${CHECK_ACCOUNT}`];
}

/** Every refusal waits, because it passes once someone mends its cause. */
export function faultOf(reply: ApiReply, connection: SnowflakeConnection, fingerprint: string): Fault {
  const { status, code } = reply;
  if (status === 408 || code === '000630') return timeoutFault();
  if (code === '000606') return warehouseFault(connection);
  const diagnosis =
    diagnoseAccess(reply, connection, fingerprint) ??
    (status === 422 ? diagnoseStatement(reply, connection) : diagnoseStatus(reply));
  return new Fault('wait', ...diagnosis);
}
