import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import {
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  type Logger as TemporalLogger,
  Worker,
} from '@temporalio/worker';
import type { Logger } from 'pino';
import { createActivities } from '../activities/index.ts';
import { temporalTarget, temporalUnreachable } from '../client/temporal-target.ts';
import type { Config } from '../config/config.ts';
import { MOST_STANDING_BY } from '../runs/dispatch.ts';
import { sleep } from '../waiting.ts';
import { openEndpoints } from './endpoints.ts';
import { openServices } from './services.ts';
import { keepWatch, readiness } from './watchdog.ts';

// Longer than a request may take, so that a drain hears every answer.
const DRAIN_MS = 90_000;
// How long after its drain a worker waits to tell Temporal, which may be down.
const FAREWELL_MS = 10_000;

function temporalLogger(log: Logger): TemporalLogger {
  const at =
    (level: 'trace' | 'debug' | 'warn' | 'error') =>
    (message: string, { error, taskToken: _, ...meta }: Record<string, unknown> = {}): void =>
      log[level]({ ...meta, cause: error instanceof Error ? error.message : error }, message);
  // The SDK's own progress is of no interest at `info`.
  const levels = { trace: at('trace'), debug: at('debug'), info: at('debug'), warn: at('warn'), error: at('error') };
  return {
    ...levels,
    log: (level, message, meta) => levels[level.toLowerCase() as keyof typeof levels](message, meta),
  };
}

/** Runs workflows and activities until `stopping` is aborted, and then drains: no row is left in doubt. */
export async function runWorker(
  config: Config,
  log: Logger,
  stopping: AbortSignal,
  onReady?: () => void,
): Promise<void> {
  // On a large host V8 lets garbage grow to four times the live heap, which takes a worker near 1 GB.
  setFlagsFromString('--heap-growing-percent=100');
  // Or it collects the whole heap for every 64 MB of buffers, which is three times a second while a file streams.
  setFlagsFromString('--external-memory-accounted-in-global-limit');
  const target = temporalTarget(config);
  Runtime.install({
    logger: temporalLogger(log),
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
  const services = await openServices(config, log);
  try {
    const connection = await NativeConnection.connect(target.options).catch(() => {
      throw temporalUnreachable(target);
    });
    await using _endpoints = await openEndpoints(services, () => readiness(services, connection, stopping));
    const worker = await Worker.create({
      connection,
      namespace: target.namespace,
      taskQueue: target.taskQueue,
      workflowBundle: { codePath: fileURLToPath(new URL('../workflow-bundle.js', import.meta.url)) },
      activities: createActivities(services, stopping),
      // Each sync bounds its own files. With a slot for all of them, no poll or email ever waits behind a load.
      maxConcurrentActivityTaskExecutions: [...config.syncs.values()].reduce(
        (slots, { maxFiles }) => slots + maxFiles + MOST_STANDING_BY + 4,
        4,
      ),
      // A frozen or unplugged worker's polls stay open, and each swallows one task until that times out.
      maxConcurrentActivityTaskPolls: 2,
      maxCachedWorkflows: 200,
      stickyQueueScheduleToStartTimeout: '3s',
      shutdownGraceTime: DRAIN_MS,
    });
    const running = worker.run();
    void keepWatch(services, connection, target.options.address, stopping);
    log.info(
      { address: target.options.address, taskQueue: target.taskQueue, syncs: [...config.syncs.keys()] },
      'Worker ready',
    );
    onReady?.();
    await Promise.race([running, sleepUntilAborted(stopping)]);
    log.info('Draining');
    worker.shutdown();
    await Promise.race([running.then(() => connection.close()), drained(worker).then(() => sleep(FAREWELL_MS))]);
  } finally {
    await services.close();
  }
}

async function sleepUntilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve));
}

async function drained(worker: Worker): Promise<void> {
  while (worker.getStatus().numInFlightActivities > 0) await sleep(100);
}
