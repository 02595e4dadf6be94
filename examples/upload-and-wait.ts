// Usage: AZURE_STORAGE_CONNECTION_STRING=... node upload-and-wait.ts SYNC FILE CONTAINER BLOB
// Headgate's own roles cannot write, so the upload signs in by itself.
import { BlockBlobClient } from '@azure/storage-blob';
import { Headgate } from 'headgate';

const [sync, file, container, name] = process.argv.slice(2);
const connectionString = process.env.AZURE_STORAGE_CONNECTION_STRING;
if (!sync || !file || !container || !name || !connectionString) throw new Error('See the usage in this file.');
await using headgate = new Headgate();

const { etag } = await new BlockBlobClient(connectionString, container, name).uploadFile(file);
const run = await headgate.waitForFile(sync, { name, etag }, { signal: AbortSignal.timeout(3_600_000) });

console.log(`${run.status}: ${run.delivered} delivered, ${run.rejected} rejected`);
for await (const { row, message } of headgate.rejects(sync, { run: run.id })) console.log(`row ${row}: ${message}`);
if (run.error) console.log(run.error);
process.exitCode = run.status === 'success' ? 0 : 1;
