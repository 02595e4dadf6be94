import { Command, InvalidArgumentError, Option } from 'commander';
import { MISHAPS } from './mishaps.ts';
import { runStorm, type Settings } from './storm.ts';

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

const ALL = Object.keys(MISHAPS);
const settings = new Command('npm run chaos --')
  .description('Loads files through three workers while things break, and counts what arrives. All on loopback.')
  .option('--seed <number>', 'decides the files, the order of the mishaps and their victims', count, 1)
  .option('--files <count>', 'files to load', count, 200)
  .option('--rows <count>', 'rows in all of them', count, 2_000_000)
  .option('--rounds <count>', 'how often each mishap strikes', count, 3)
  .addOption(new Option('--mishaps <name...>', 'what goes wrong').choices(ALL).default(ALL, 'all'))
  .option('--minutes <count>', 'give up after this long', count, 30)
  .parse()
  .opts<Settings>();

const { figures, broken } = await runStorm(settings);
const { seed, files, rows } = settings;
console.log(JSON.stringify({ seed, files, rows, ...figures, broken }, null, 2));
process.exitCode = broken.length > 0 ? 1 : 0;
