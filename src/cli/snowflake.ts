import type { Command } from 'commander';

export function addSnowflakeCommands(program: Command): void {
  program
    .command('snowflake')
    .description('prepare a Snowflake account')
    .command('setup [source]')
    .description('make a key pair, and print the SQL that lets it read; a source in the config gives the defaults')
    .option('--key <path>', 'the private key, made unless it is there already (default: snowflake-key.p8)')
    .option('--user <name>', 'the service user (default: SVC_HEADGATE)')
    .option('--role <name>', 'its role (default: HEADGATE)')
    .option('--warehouse <name>', 'its warehouse (default: HEADGATE_WH)')
    .option('--table <name...>', 'the tables and views to read, as DB.SCHEMA.NAME')
    .action(async (source: string | undefined, _: object, command: Command) => {
      await (await import('./snowflake-setup.ts')).setUpSnowflake(source, command.optsWithGlobals());
    });
}
