import { Command, Option } from 'commander';
import { positiveInteger } from '../../src/cli/limit.ts';
import { MISHAPS } from './mishaps.ts';
import { runStorm, type Settings } from './storm.ts';

const ALL = Object.keys(MISHAPS);
const settings = new Command('npm run chaos --')
  .description('Loads files through three workers while things break, and counts what arrives. All on loopback.')
  .option('--seed <number>', 'decides the files, the order of the mishaps and their victims', positiveInteger, 1)
  .option('--files <count>', 'files to load', positiveInteger, 200)
  .option('--rows <count>', 'rows in all of them', positiveInteger, 2_000_000)
  .option('--rounds <count>', 'how often each mishap strikes', positiveInteger, 3)
  .addOption(new Option('--mishaps <name...>', 'what goes wrong').choices(ALL).default(ALL, 'all'))
  .option('--minutes <count>', 'give up after this long', positiveInteger, 30)
  .parse()
  .opts<Settings>();

const { figures, broken } = await runStorm(settings);
const { seed, files, rows } = settings;
console.log(JSON.stringify({ seed, files, rows, ...figures, broken }, null, 2));
process.exitCode = broken.length > 0 ? 1 : 0;
