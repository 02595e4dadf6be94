import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { Fault, messageOf, UsageError } from '../fault.ts';
import { REFUSED, WRONG_USAGE } from './command.ts';
import { addControlCommands } from './control.ts';
import { addExamples } from './examples.ts';
import { addInspectCommands } from './inspect.ts';
import { Output } from './output.ts';
import { addRecoverCommands } from './recover.ts';
import { addRejectCommands } from './rejects.ts';
import { addServeCommands } from './serve.ts';
import { addSetupCommands } from './setup.ts';
import { addSnowflakeCommands } from './snowflake.ts';

const EXAMPLES = `
Examples:
  headgate init                            write a first config
  headgate preview attributes users.csv    see what a file would send
  headgate up                              run everything on this machine
  headgate runs attributes --json          read the history from a script
  headgate rejects attributes --csv > mend.csv
  headgate replay attributes --from mend.csv --wait

Exit status: 0 fine; 1 rows or a file were refused, or a check failed; 2 wrong usage or config.`;

export function createProgram(): Command {
  const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const program = new Command('headgate')
    .description(description)
    .version(version)
    .option('-c, --config <path>', 'the config file (default: headgate.yaml)')
    .option('--json', 'print JSON Lines on stdout, and nothing else there')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', EXAMPLES)
    .exitOverride();
  for (const add of [
    addSetupCommands,
    addServeCommands,
    addInspectCommands,
    addRejectCommands,
    addControlCommands,
    addRecoverCommands,
    addSnowflakeCommands,
  ])
    add(program);
  addExamples(program);
  return program;
}

/** Returns the exit status. */
export async function runCli(argv: readonly string[]): Promise<number> {
  // The reader of a pipe, such as `head`, has seen enough.
  process.stdout.on('error', ({ code }: NodeJS.ErrnoException) => process.exit(code === 'EPIPE' ? 0 : REFUSED));
  try {
    await createProgram().parseAsync(argv);
    return Number(process.exitCode ?? 0);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_USAGE;
    await new Output(false).note(`headgate: ${messageOf(error)}${error instanceof Fault ? ` (${error.code})` : ''}`);
    return error instanceof UsageError ? WRONG_USAGE : REFUSED;
  }
}
