import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import type { Consent } from '../client/consent.ts';
import type { Headgate } from '../client/headgate.ts';
import { Output } from './output.ts';

export interface GlobalOptions {
  readonly config?: string;
  readonly json?: boolean;
}

export interface Invocation<Options> {
  readonly client: Headgate;
  readonly output: Output;
  readonly options: Options & GlobalOptions;
}

/** Rows or a file were refused, or a check failed. */
export const REFUSED = 1;
export const WRONG_USAGE = 2;

export function refuseIf(condition: boolean): void {
  if (condition) process.exitCode = REFUSED;
}

/** A command's action, given the client and the output. */
export function withClient<Options = object, Args extends unknown[] = []>(
  act: (invocation: Invocation<Options>, ...args: Args) => Promise<void>,
): (this: Command) => Promise<void> {
  return async function action(this: Command): Promise<void> {
    const options = this.optsWithGlobals() as Options & GlobalOptions;
    const { Headgate } = await import('../client/headgate.ts');
    const client = new Headgate(options);
    const output = new Output(options.json ?? false);
    try {
      await act({ client, output, options }, ...(this.processedArgs as Args));
    } finally {
      await output.flush();
      await client.close();
    }
  };
}

/** On a terminal the user is asked. A script must pass --yes. */
export function consentOf({ yes }: { yes?: boolean }): Consent {
  if (yes || !process.stdin.isTTY) return { yes };
  return {
    async confirm(risks: readonly string[]): Promise<boolean> {
      using terminal = createInterface({ input: process.stdin, output: process.stderr });
      return /^y(es)?$/i.test((await terminal.question(`${risks.join('\n')}\nGo ahead? [y/N] `)).trim());
    },
  };
}
