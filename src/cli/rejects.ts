import { type Command, Option } from 'commander';
import type { RejectReport } from '../client/headgate.ts';
import type { UserColumns, UserFilter } from '../client/user.ts';
import { printable } from '../printable.ts';
import { consentOf, type Invocation, withClient } from './command.ts';
import { type Limited, limitable, limitOf } from './limit.ts';
import { counted } from './output.ts';

type Options = Limited & UserFilter & { readonly csv?: boolean };

const RAW_SHOWN = 300;
const NONE = 'No rejected rows.\n';

function rejectView({ run, file, row, code, message, raw }: RejectReport): string {
  const text = raw.length > RAW_SHOWN ? `${raw.slice(0, RAW_SHOWN)}…` : raw;
  return [`${file}, row ${row} (run ${run})`, `  ${code}: ${message}`, `  ${text}`].map(printable).join('\n');
}

async function showReasons({ client, output, options }: Invocation<Options>, sync: string): Promise<void> {
  const reasons = await client.rejectReasons(sync, options);
  if (reasons.length === 0) return output.write(NONE);
  for (const { code, count, example } of reasons)
    await output.write(`${code}: ${counted(count, 'row')}, such as\n${rejectView(example).replace(/^/gm, '  ')}\n`);
  await output.note('To list the rows, add --code CODE, --user ID, --all, --json or --csv.');
}

async function showRows(invocation: Invocation<Options>, sync: string): Promise<void> {
  const { client, output, options } = invocation;
  const limit = limitOf(invocation);
  let shown = 0;
  for await (const reject of client.rejects(sync, options)) {
    if (shown++ === limit) return output.note('There are more: add --all, --json or --csv.');
    await output.result(reject, output.json ? '' : rejectView(reject));
  }
  if (shown === 0 && !output.json) await output.write(NONE);
}

async function rejects(invocation: Invocation<Options>, sync: string): Promise<void> {
  const { client, output, options } = invocation;
  if (options.csv) {
    for await (const piece of client.rejectsAsCsv(sync, options)) await output.write(piece);
    return;
  }
  const wantsRows = [options.json, options.all, options.limit, options.code, options.user].some(
    (set) => set !== undefined,
  );
  await (wantsRows ? showRows : showReasons)(invocation, sync);
}

async function forget(
  { client, output, options }: Invocation<UserColumns & { yes?: boolean }>,
  ids: string[],
): Promise<void> {
  const erased = await client.forget(ids, { ...consentOf(options), column: options.column });
  const parts = [
    counted(erased.rejects, 'rejected row'),
    counted(erased.replayRows, 'replay row'),
    counted(erased.replies, 'tracking message'),
    counted(erased.memories, 'changesOnly record'),
  ];
  await output.result(erased, `Erased ${parts.join(', ')}. Files and destinations were not touched.`);
}

function columnOption(): Option {
  return new Option('--column <name>', 'a PostgreSQL column that holds the identifier; may be repeated').argParser(
    (name: string, earlier: string[] = []): string[] => [...earlier, name],
  );
}

/** The commands about the rows that the ledger keeps. */
export function addRejectCommands(program: Command): void {
  limitable(program.command('rejects <sync>'), 'rows')
    .description('count the rejected rows by reason, or list them')
    .option('--run <id>', "only this run's")
    .option('--code <code>', 'list those with this code')
    .option('--user <id>', 'list those of the user with this identifier')
    .addOption(columnOption())
    .addOption(new Option('--csv', 'print all as CSV, to mend in a spreadsheet for `replay --from`').conflicts('json'))
    .action(withClient(rejects));

  program
    .command('forget <id...>')
    .description('erase from the ledger the rows and state of the user with these identifiers, in every sync')
    .addOption(columnOption())
    .option('-y, --yes', 'do not ask')
    .action(withClient(forget));
}
