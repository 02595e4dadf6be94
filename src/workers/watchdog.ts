import type { NativeConnection } from '@temporalio/worker';
import { claimChannels, sendOutbox } from '../notify/outbox.ts';
import { prune } from '../runs/housekeeping.ts';
import { reviewWaits } from '../runs/incidents.ts';
import { sleep, within } from '../waiting.ts';
import type { Services } from './services.ts';

const LOOK_EVERY_MS = 5000;
const PRUNE_EVERY_MS = 3_600_000;

async function isAnswering(connection: NativeConnection): Promise<boolean> {
  return (await within(LOOK_EVERY_MS, () => connection.workflowService.getSystemInfo({}))) !== undefined;
}

/** Whether each thing that the worker needs is there now. */
export async function readiness(
  { ledger }: Services,
  connection: NativeConnection,
  stopping: AbortSignal,
): Promise<Record<string, boolean>> {
  const [temporal, syncs] = await Promise.all([
    isAnswering(connection),
    within(LOOK_EVERY_MS, () => ledger.syncs.all()),
  ]);
  return { temporal, ledger: syncs !== undefined, takesWork: !stopping.aborted };
}

/** No activity runs while Temporal is down, so this is the one notice that a worker sends by itself. */
async function reportTemporal({ config, ledger, notifier }: Services, address: string, isUp: boolean): Promise<void> {
  const problem = {
    code: 'temporal_unreachable',
    message: `Temporal at ${address} is not answering. No new file starts until it does.`,
  };
  for (const sync of config.syncs.values()) {
    if (isUp) await ledger.waits.clear(sync.name, ['temporal']);
    const record = isUp ? undefined : await ledger.syncs.get(sync.name);
    if (record?.state !== 'active') continue;
    await ledger.waits.note(sync.name, 'temporal', problem);
    await reviewWaits(ledger, sync, true);
    const channels = await claimChannels(ledger, record);
    await Promise.all(channels.map((channel) => sendOutbox(ledger, notifier, sync, channel)));
  }
}

/** A worker's chores outside Temporal, until it stops. */
export async function keepWatch(
  services: Services,
  connection: NativeConnection,
  address: string,
  stopping: AbortSignal,
): Promise<void> {
  let prunedAt = 0;
  while (!stopping.aborted) {
    try {
      const isUp = await isAnswering(connection);
      if (stopping.aborted) return;
      await reportTemporal(services, address, isUp);
      if (Date.now() - prunedAt > Math.min(PRUNE_EVERY_MS, services.config.keepRejects)) {
        await prune(services.ledger, services.config.keepRejects);
        prunedAt = Date.now();
      }
    } catch (error) {
      services.log.debug({ err: error }, 'The ledger is not answering');
    }
    await sleep(LOOK_EVERY_MS, stopping);
  }
}
