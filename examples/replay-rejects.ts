// Usage: node replay-rejects.ts SYNC [CODE]
import { Headgate } from 'headgate';

const [sync = 'attributes', code] = process.argv.slice(2);
await using headgate = new Headgate();

// Without `yes: true`, a replay that could overwrite newer data or repeat rows is refused.
const { runs } = await headgate.replay(sync, { code });
const results = await headgate.wait(sync, runs);

for (const run of results) console.log(`${run.file}: ${run.delivered} delivered, ${run.rejected} rejected again`);
process.exitCode = results.every(({ status }) => status === 'success') ? 0 : 1;
