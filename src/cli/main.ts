#!/usr/bin/env node
import module from 'node:module';

const NEEDED_NODE = 24;

// Checked before anything else is loaded, because an older Node fails there with an error that names no cause.
if (Number.parseInt(process.versions.node, 10) < NEEDED_NODE) {
  console.error(`headgate needs Node ${NEEDED_NODE} or later, and this is ${process.version}.`);
  process.exit(2);
}
module.enableCompileCache();
const { runCli } = await import('./program.ts');
process.exit(await runCli(process.argv));
