import { type Command, InvalidArgumentError } from 'commander';
import type { Invocation } from './command.ts';

export interface Limited {
  readonly limit?: number;
  readonly all?: boolean;
}
const SHOWN_TO_PEOPLE = 50;

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

export function limitable(command: Command, what: string): Command {
  return command
    .option(
      '--limit <count>',
      `show at most so many ${what} (default: ${SHOWN_TO_PEOPLE}, or all with --json)`,
      positiveInteger,
    )
    .option('--all', `show all ${what}`);
}

export function limitOf({ options, output }: Invocation<Limited>): number | undefined {
  return options.limit ?? (options.all || output.json ? undefined : SHOWN_TO_PEOPLE);
}
