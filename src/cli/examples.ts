import type { Command } from 'commander';

/** By command, each without the command's own words. */
const EXAMPLES: Readonly<Record<string, readonly string[]>> = {
  init: ['--account acme --container exports', '--sign-in connection-string'],
  azure: ['setup attributes'],
  'azure setup': ['attributes > setup.sh', 'attributes --principal OBJECT_ID'],
  snowflake: ['setup warehouse'],
  'snowflake setup': ['warehouse', '--table PROD.CRM.CUSTOMERS'],
  up: ['', '--config production.yaml'],
  worker: ['2> worker.log'],
  check: ['', 'attributes --json'],
  preview: ['attributes users.csv', 'attributes users.csv --json'],
  schema: ['orders', 'orders orders.csv'],
  status: ['--watch', 'attributes --json'],
  runs: ['attributes --watch', 'attributes --status failed held --json'],
  rejects: ['attributes', 'attributes --code invalid_payload', 'attributes --user u123', 'attributes --csv > mend.csv'],
  tracking: ['clicks --errors > errors.csv'],
  start: ['', 'customers --adopt users'],
  pause: ['attributes'],
  resume: ['attributes'],
  stop: ['attributes'],
  run: ['orders --wait'],
  backfill: ['attributes --dry-run', 'attributes --since 2026-01-01 --wait'],
  retry: ['attributes --wait'],
  replay: ['attributes --wait', 'attributes --from mend.csv --wait'],
  approve: ['deletes RUN --wait'],
  dismiss: ['attributes RUN'],
  forget: ['u123 ann@example.com', 'u123 --yes --json'],
};

/** Adds them to the help of each command under this one. */
export function addExamples(parent: Command, path: readonly string[] = []): void {
  for (const command of parent.commands) {
    const words = [...path, command.name()];
    const lines = EXAMPLES[words.join(' ')]?.map((rest) => `  headgate ${words.join(' ')} ${rest}`.trimEnd());
    if (lines) command.addHelpText('after', `\nExamples:\n${lines.join('\n')}`);
    addExamples(command, words);
  }
}
