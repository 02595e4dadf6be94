import { type Command, Option } from 'commander';
import type { TrackingFilter } from '../client/tracking.ts';
import { RUN_STATUSES, type RunStatus } from '../ledger/tables.ts';
import { type Invocation, refuseIf, withClient } from './command.ts';
import { type Limited, limitable, limitOf } from './limit.ts';
import { preview } from './preview.ts';
import { findingsView, runsView, schemaView, statusView } from './views.ts';
import { show, WATCH_HELP } from './watch.ts';

async function runs(
  invocation: Invocation<Limited & { status?: RunStatus[]; file?: string; watch?: boolean }>,
  sync: string,
): Promise<void> {
  const { client, output, options } = invocation;
  const limit = limitOf(invocation);
  const filter = { statuses: options.status, file: options.file, limit };
  const { length } = await show(output, options, () => client.runs(sync, filter), runsView);
  if (length === limit && options.limit === undefined)
    await output.note(`These are the last ${limit}; --all shows all.`);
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
    .option('--watch', WATCH_HELP)
    .action(
      withClient(async ({ client, output, options }: Invocation<{ watch?: boolean }>, sync?: string) => {
        await show(
          output,
          options,
          () => client.status(sync),
          (all) => all.map(statusView).join('\n'),
        );
      }),
    );

  limitable(program.command('runs <sync>'), 'runs')
    .description('list the runs, one per version of a file, oldest first')
    .addOption(new Option('--status <status...>', 'only runs with one of these statuses').choices(RUN_STATUSES))
    .option('--file <name>', "only this blob's runs")
    .option('--watch', WATCH_HELP)
    .action(withClient(runs));

  program
    .command('tracking <sync>')
    .description('print, as CSV, how HCL CDP answered each event')
    .option('--run <id>', "only this run's")
    .option('--errors', 'only the errors')
    .action(withClient(tracking));
}
