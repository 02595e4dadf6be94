import { type Command, Option } from 'commander';
import type { SetupOptions } from '../sources/azure-blob/setup.ts';
import { type GlobalOptions, type Invocation, withClient } from './command.ts';
import { type InitOptions, init, SIGN_INS } from './init.ts';
import { Output } from './output.ts';

async function writeConfig(_: object, command: Command): Promise<void> {
  const options = command.optsWithGlobals<InitOptions & GlobalOptions>();
  const output = new Output(options.json ?? false);
  const written = await init(options);
  await output.result(
    written,
    `Wrote ${written.file}. It needs these in the environment: ${written.variables.join(', ')}
Next:
  headgate azure setup attributes   prints the commands that prepare Azure
  headgate check                    tests both ends
  headgate up                       loads each file as it arrives`,
  );
  await output.flush();
}

/** The commands that come before a first run. */
export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description('write a first headgate.yaml')
    .option('--account <name>', 'the Azure storage account (default: read from the environment)')
    .option('--container <name>', 'its container', 'exports')
    .addOption(
      new Option('--sign-in <way>', 'how to sign in to Azure')
        .choices(Object.keys(SIGN_INS))
        .default('service-principal'),
    )
    .action(writeConfig);

  program
    .command('azure')
    .description('prepare an Azure storage account')
    .command('setup <sync>')
    .description("print the az commands for a sync's container, queue, events, service principal and roles")
    .option('--principal <object-id>', 'give the roles to this identity, and make no service principal')
    .action(
      withClient(async ({ client, output, options }: Invocation<SetupOptions>, sync: string) => {
        const script = await client.azureSetup(sync, options);
        await output.result({ sync, script }, script.trimEnd());
      }),
    );
}
