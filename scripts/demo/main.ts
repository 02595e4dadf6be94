import { join } from 'node:path';
import { aborted } from 'node:util';
import { Command } from 'commander';
import { messageOf } from '../../src/fault.ts';
import { showBraze } from './braze.ts';
import { type Demo, openDemo } from './demo.ts';
import { DROP_FOLDER, openDropFolder } from './drop.ts';
import { showHclCdp, showPostgres } from './scheduled.ts';
import { showSnowflake } from './snowflake.ts';

const { once } = new Command('npm run demo --')
  .description('Loads sample data through Headgate, and shows what arrives. All on loopback.')
  .option('--once', 'exit after the samples: 0 if all arrived as expected, else 1')
  .parse()
  .opts<{ once?: boolean }>();

// The handlers stay, because npm passes on a Ctrl-C that the terminal has sent already.
const interruption = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());

async function tour(demo: Demo): Promise<void> {
  for (const sync of demo.fileSyncs) await demo.headgate.start(sync);
  for (const show of [showBraze, showPostgres, showHclCdp, showSnowflake]) await show(demo);
}

async function handOver(demo: Demo): Promise<void> {
  const watch = await openDropFolder(demo);
  console.log(`
Your turn
  Put a file in ${DROP_FOLDER}/SYNC/, where SYNC is one of:
    ${demo.fileSyncs.join(', ')}
  A CSV for attributes needs the columns EXTERNAL_ID and PAYLOAD, and one for clicks user_id and event.
  Or use the CLI from another terminal:
    alias headgate='scripts/with-tools node dist/cli/main.js --config ${join(demo.sandbox.folder, 'headgate.yaml')}'
    headgate status
    headgate rejects attributes

Watching ${DROP_FOLDER}/. Ctrl-C stops everything.`);
  await watch();
}

try {
  await using cleanup = new AsyncDisposableStack();
  console.log('Starting Temporal, Azurite and a worker on loopback. Braze, HCL CDP and Snowflake are stand-ins.');
  const demo = await openDemo(cleanup, interruption.signal);
  // Ctrl-C ends the worker too, so a step that waits for its answer is left behind.
  await Promise.race([tour(demo), aborted(interruption.signal, demo)]);
  interruption.signal.throwIfAborted();
  console.log(`\nEverything arrived as expected. Temporal UI: ${demo.sandbox.temporalUiUrl}`);
  if (!once) await handOver(demo);
} catch (error) {
  const isInterrupted = interruption.signal.aborted;
  if (isInterrupted) console.log('\nStopped.');
  else console.error(`\nThe demo failed: ${messageOf(error)}`);
  process.exitCode = isInterrupted && !once ? 0 : 1;
}
// After a failed start, a server that was still coming up would keep the process alive. It ends with the process.
process.exit();
