// Usage: node start-sync.ts SYNC
import { Headgate } from 'headgate';

const [sync = 'attributes'] = process.argv.slice(2);
await using headgate = new Headgate();

const { state, confirmed } = await headgate.start(sync);
console.log(confirmed ? `${sync} is ${state}` : `${sync} will be ${state} once a worker runs`);
