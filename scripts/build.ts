import { spawnSync } from 'node:child_process';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { configJsonSchema } from '../src/config/json-schema.ts';

process.chdir(join(import.meta.dirname, '..'));
// The SDK's bundler reads `fs.F_OK`, and nobody who builds Headgate can act on that warning.
process.noDeprecation = true;

await rm('dist', { recursive: true, force: true });
const tsc = spawnSync('node_modules/.bin/tsc', ['-p', 'tsconfig.build.json'], { stdio: 'inherit' });
if (tsc.error) throw tsc.error;
if (tsc.status !== 0) process.exit(1);

// Bundling takes over 2 s, which every worker would otherwise spend at start-up.
const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('dist/workflows/index.js'),
  logger: new DefaultLogger('WARN'),
});
await writeFile('dist/workflow-bundle.js', code);
await writeFile('dist/headgate.schema.json', `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
await chmod('dist/cli/main.js', 0o755);
