import { type Command, InvalidArgumentError, Option } from 'commander';
import type { TrackingFilter } from '../client/tracking.ts';
import { RUN_STATUSES, type RunStatus } from '../ledger/tables.ts';
import { printable } from '../printable.ts';
import { type Invocation, refuseIf, withClient } from './command.ts';
import { preview } from './preview.ts';
import { findingsView, runsView, schemaView, statusView } from './views.ts';

interface Limited {
  readonly limit?: number;
  readonly all?: boolean;
}

const SHOWN_TO_PEOPLE = 50;
const RAW_SHOWN = 300;

function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

function limitable(command: Command, what: string): Command {
  return command
    .option(
      '--limit <count>',
      `show at most so many ${what} (default: ${SHOWN_TO_PEOPLE}, or all with --json)`,
      positiveInteger,
    )
    .option('--all', `show all ${what}`);
}

function limitOf({ options, output }: Invocation<Limited>): number | undefined {
  return options.limit ?? (options.all || output.json ? undefined : SHOWN_TO_PEOPLE);
}

async function rejects(
  invocation: Invocation<Limited & { run?: string; code?: string; csv?: boolean }>,
  sync: string,
): Promise<void> {
  const { client, output, options } = invocation;
  if (options.csv) {
    for await (const piece of client.rejectsAsCsv(sync, options)) await output.write(piece);
    return;
  }
  const limit = limitOf(invocation);
  let shown = 0;
  for await (const reject of client.rejects(sync, options)) {
    if (shown++ === limit) return output.note('There are more: add --all, --json or --csv.');
    const { run, file, row, code, message, raw } = reject;
    const text = raw.length > RAW_SHOWN ? `${raw.slice(0, RAW_SHOWN)}…` : raw;
    await output.result(
      reject,
      [`${file}, row ${row} (run ${run})`, `  ${code}: ${message}`, `  ${text}`].map(printable).join('\n'),
    );
  }
  if (shown === 0 && !output.json) await output.write('No rejected rows.\n');
}

async function tracking({ client, output, options }: Invocation<TrackingFilter>, sync: string): Promise<void> {
  const records = client.tracking(sync, options);
  if (output.json) for await (const record of records) await output.result(record, '');
  else
    for await (const line of (await import('../client/tracking.ts')).trackingAsCsv(records)) await output.write(line);
}

/** The commands that change nothing. */
export function addInspectCommands(program: Command): void {
  program
    .command('check [sync]')
    .description('test credentials, permissions, destination and mail, and list files; changes nothing')
    .action(
      withClient(async ({ client, output }, sync?: string) => {
        const findings = await client.check(sync);
        await output.results(findings, findingsView);
        refuseIf(findings.some(({ result }) => result === 'failed'));
      }),
    );

  limitable(program.command('preview <sync> [file]'), 'records and rejects')
    .description('show what a local file or a blob would send; sends nothing')
    .option('--summary', 'show only the counts, and the data points that would be sent and saved')
    .action(
      withClient((invocation: Invocation<Limited>, sync: string, file?: string) =>
        preview(invocation, limitOf(invocation), sync, file),
      ),
    );

  program
    .command('schema <sync> [file]')
    .description("show a table's columns, types and masks; creates nothing")
    .action(
      withClient(async ({ client, output }, sync: string, file?: string) => {
        await output.results(await client.schema(sync, { file, onNote: (note) => void output.note(note) }), schemaView);
      }),
    );

  program
    .command('status [sync]')
    .description('show what is happening, and what a sync is waiting for')
    .action(
      withClient(async ({ client, output }, sync?: string) =>
        output.results(await client.status(sync), (all) => all.map(statusView).join('\n')),
      ),
    );

  limitable(program.command('runs <sync>'), 'runs')
    .description('list the runs, one per version of a file, oldest first')
    .addOption(new Option('--status <status...>', 'only runs with one of these statuses').choices(RUN_STATUSES))
    .option('--file <name>', "only this blob's runs")
    .action(
      withClient(async (invocation: Invocation<Limited & { status?: RunStatus[]; file?: string }>, sync: string) => {
        const { client, output, options } = invocation;
        const limit = limitOf(invocation);
        const runs = await client.runs(sync, { statuses: options.status, file: options.file, limit });
        await output.results(runs, runsView);
        if (runs.length === limit && options.limit === undefined)
          await output.note(`These are the last ${limit}; --all shows all.`);
      }),
    );

  limitable(program.command('rejects <sync>'), 'rows')
    .description('list the rejected rows, each with its reason')
    .option('--run <id>', "only this run's")
    .option('--code <code>', 'only those with this code')
    .addOption(new Option('--csv', 'print all as CSV, to mend in a spreadsheet for `replay --from`').conflicts('json'))
    .action(withClient(rejects));

  program
    .command('tracking <sync>')
    .description('print, as CSV, how HCL CDP answered each event')
    .option('--run <id>', "only this run's")
    .option('--errors', 'only the errors')
    .action(withClient(tracking));
}
