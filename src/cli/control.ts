import type { Command } from 'commander';
import type { StateResult } from '../client/lifecycle.ts';
import type { StartOptions } from '../client/start.ts';
import { Fault, UsageError } from '../fault.ts';
import { type Invocation, refuseIf, withClient } from './command.ts';
import { stateView } from './views.ts';

/** Acts on one sync or all. One that cannot be changed does not keep the others from it. */
export async function forEachSync(
  { client, output }: Invocation<object>,
  sync: string | undefined,
  act: (sync: string) => Promise<StateResult>,
): Promise<number> {
  const results = await Promise.allSettled((sync === undefined ? client.syncs : [sync]).map(act));
  const reasons = new Set<string>();
  for (const result of results) {
    if (result.status === 'fulfilled') await output.result(result.value, stateView(result.value));
    else if (result.reason instanceof Fault) reasons.add(result.reason.message);
    else throw result.reason;
  }
  for (const reason of reasons) await output.note(reason);
  refuseIf(reasons.size > 0);
  return results.filter(({ status }) => status === 'fulfilled').length;
}

const SIGNAL_HELP = {
  pause: 'halt a sync, or all, and its files in flight; it keeps its place',
  resume: 'go on after a pause',
  stop: 'pause, and end the workflow; `start` goes on from the same place',
} as const;

export function addControlCommands(program: Command): void {
  program
    .command('start [sync]')
    .description('validate a sync, or all, and make it active; safe to repeat')
    .option(
      '--adopt [old-name]',
      "go on from the ledger's history after a rename, a new destination or a restored ledger",
    )
    .option('--all', "let a scheduled sync's first run send past events, purchases, Canvas triggers or deletes")
    .option('--fresh', "erase the sync's history and begin anew")
    .action(
      withClient(async (invocation: Invocation<StartOptions>, sync?: string) => {
        const { adopt, fresh, all } = invocation.options;
        if ((adopt || fresh) && sync === undefined)
          throw new UsageError('--adopt and --fresh need the name of one sync.');
        await forEachSync(invocation, sync, (name) => invocation.client.start(name, { adopt, fresh, all }));
      }),
    );

  for (const signal of ['pause', 'resume', 'stop'] as const) {
    program
      .command(`${signal} [sync]`)
      .description(SIGNAL_HELP[signal])
      .action(
        withClient(async (invocation, sync?: string) => {
          await forEachSync(invocation, sync, (name) => invocation.client[signal](name));
        }),
      );
  }
}
