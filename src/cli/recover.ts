import { type Command, Option } from 'commander';
import { UsageError } from '../fault.ts';
import { printable } from '../printable.ts';
import { consentOf, type Invocation, refuseIf, withClient } from './command.ts';
import { counted } from './output.ts';
import { follow } from './progress.ts';

interface Sending {
  readonly wait?: boolean;
  readonly yes?: boolean;
}

const WAIT_HELP = 'wait for the runs, and exit 1 unless every row was delivered';

function sending(command: Command): Command {
  return command
    .option('--wait', WAIT_HELP)
    .option('-y, --yes', 'do not ask, even if it could overwrite newer data, repeat rows or delete');
}

async function timeOf(option: string, text: string | undefined): Promise<Date | undefined> {
  if (text === undefined) return undefined;
  const { data, error } = (await import('../config/schema.ts')).instant.safeParse(text);
  if (error) throw new UsageError(`${option} ${error.issues[0]?.message}`);
  return new Date(data);
}

async function reportQueued(
  { client, output, options }: Invocation<Sending>,
  sync: string,
  runs: readonly string[],
  summary: string,
): Promise<void> {
  if (!options.wait) return output.result({ sync, runs }, summary);
  await output.note(summary);
  if (runs.length > 0) await follow(output, (progress) => client.wait(sync, runs, progress));
}

async function backfill(
  invocation: Invocation<
    Sending & { since?: string; until?: string; reload?: boolean; dryRun?: boolean; prime?: boolean }
  >,
  sync: string,
): Promise<void> {
  const { client, output, options } = invocation;
  const times = { since: await timeOf('--since', options.since), until: await timeOf('--until', options.until) };
  if (options.prime) {
    const { read, rejected } = await client.prime(sync, times);
    const leftOut = rejected > 0 ? ` ${counted(rejected, 'row')} would be rejected; \`preview\` says why.` : '';
    return output.result({ sync, read, rejected }, `Recorded ${counted(read - rejected, 'row')} as sent.${leftOut}`);
  }
  const { files, rows, runs } = await client.backfill(sync, {
    ...times,
    reload: options.reload,
    dryRun: options.dryRun,
    ...consentOf(options),
  });
  const bytes = files.reduce((sum, { size }) => sum + size, 0);
  const total =
    rows === undefined ? `${counted(files.length, 'file')}, ${counted(bytes, 'byte')}` : counted(rows, 'row');
  if (!options.dryRun) return reportQueued(invocation, sync, runs, `Queued ${total}.`);
  if (rows !== undefined) return output.result({ sync, rows }, `Would load ${total}.`);
  await output.results(files, (all) => [...all.map(({ name }) => printable(name)), `Would load ${total}.`].join('\n'));
}

async function replay(
  invocation: Invocation<Sending & { from?: string; run?: string; code?: string }>,
  sync: string,
): Promise<void> {
  const { client, output, options } = invocation;
  const { runs, rows, unsplit, closed } = await client.replay(sync, { ...options, ...consentOf(options) });
  if (unsplit > 0)
    await output.note(
      `Left rejected: ${counted(unsplit, 'row')} that could not be split into cells. Mend them with \`rejects --csv\` and \`replay --from\`.`,
    );
  if (closed > 0)
    await output.note(`Skipped: ${counted(closed, 'row')} already replayed, or not among the open rejects of ${sync}.`);
  refuseIf(unsplit > 0);
  await reportQueued(invocation, sync, runs, `Queued ${counted(rows, 'row')}.`);
}

/** The commands that send something again, or decide about a run. */
export function addRecoverCommands(program: Command): void {
  program
    .command('run <sync>')
    .description('look for new files or rows now, and load them')
    .option('--wait', WAIT_HELP)
    .action(
      withClient(async ({ client, output, options }: Invocation<Sending>, sync: string) => {
        if (options.wait) return follow(output, (progress) => client.runAndWait(sync, progress));
        await client.run(sync);
        await output.result({ sync }, `${sync} is looking for new data.`);
      }),
    );

  sending(program.command('backfill <sync>'))
    .description('load the files or rows that were there before the sync')
    .option('--since <time>', 'only those changed at or after this time (ISO 8601; UTC without a zone)')
    .option('--until <time>', 'only those changed before this time')
    .option('--reload', 'also those that have been loaded')
    .option('--dry-run', 'say what would be loaded, and load nothing')
    .addOption(new Option('--prime', 'for changesOnly: record the rows as sent, and send nothing').conflicts('dryRun'))
    .action(withClient(backfill));

  sending(program.command('retry <sync> [run]'))
    .description('load failed files again, without the rows that were delivered')
    .action(
      withClient(async (invocation: Invocation<Sending>, sync: string, run?: string) => {
        const runs = await invocation.client.retry(sync, { run, ...consentOf(invocation.options) });
        await reportQueued(invocation, sync, runs, `Queued ${counted(runs.length, 'failed run')}.`);
      }),
    );

  sending(program.command('replay <sync>'))
    .description('send rejected rows again')
    .option('--from <file>', 'take the rows from a mended `rejects --csv` export')
    .option('--run <id>', "only this run's")
    .option('--code <code>', 'only those with this code')
    .action(withClient(replay));

  program
    .command('approve <sync> <run>')
    .description('release a held run')
    .option('--wait', WAIT_HELP)
    .action(
      withClient(async (invocation: Invocation<Sending>, sync: string, run: string) => {
        await invocation.client.approve(sync, run);
        await reportQueued(invocation, sync, [run], `Approved ${run}.`);
      }),
    );

  program
    .command('dismiss <sync> <id>')
    .description('give up a run or a foreign queue message for good, even a run in flight')
    .action(
      withClient(async ({ client, output }, sync: string, id: string) => {
        await client.dismiss(sync, id);
        await output.result({ sync, dismissed: id }, `Dismissed ${id}.`);
      }),
    );
}
