// Bare Temporal: child workflows of one activity each, which does nothing.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

const { address, children, atOnce } = JSON.parse(process.argv[2] as string);
Runtime.install({ logger: new DefaultLogger('ERROR') });
const connection = await NativeConnection.connect({ address });
const taskQueue = randomUUID();
const worker = await Worker.create({
  connection,
  taskQueue,
  workflowsPath: join(import.meta.dirname, 'workflows.ts'),
  activities: { nothing: async (): Promise<void> => {} },
});
await worker.runUntil(async () => {
  const startedAt = performance.now();
  await new Client({ connection }).workflow.execute('parent', {
    taskQueue,
    workflowId: taskQueue,
    args: [children, atOnce],
  });
  console.log(JSON.stringify({ seconds: (performance.now() - startedAt) / 1000 }));
});
await connection.close();
