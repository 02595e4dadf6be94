import { ActivityCancellationType, proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';

// The workflow retries these itself, so that its status query can say what is wrong.
const ONCE = { maximumAttempts: 1 };

// An eager activity goes to the worker that has the workflow, which may be the one with the wrong config or ledger.
const ANY_WORKER = { allowEagerDispatch: false };

/** After an obstacle: a few quick tries, so that a worker that can do the work is likely to get one. */
export const SEVERAL_WORKERS = {
  ...ANY_WORKER,
  retry: { maximumAttempts: 5, initialInterval: 100, backoffCoefficient: 1 },
};

export const { enterState } = proxyActivities<Activities>({
  startToCloseTimeout: '90s',
  heartbeatTimeout: '20s',
  retry: ONCE,
});

export const { pollQueue } = proxyActivities<Activities>({
  startToCloseTimeout: '70m',
  // Heartbeats are billed. This gives 150 an hour, and still replaces a dead worker within half a minute.
  heartbeatTimeout: '30s',
  cancellationType: ActivityCancellationType.TRY_CANCEL,
  retry: ONCE,
  summary: 'Wait for files',
});

export const { sendNotices, sendAlert, sendAllClear } = proxyActivities<Activities>({
  startToCloseTimeout: '80s',
  retry: ONCE,
  summary: 'Notify',
  ...ANY_WORKER,
});

export const { loadFile } = proxyActivities<Activities>({
  // An outage of any length is waited out inside the activity. Its heartbeat is what shows that it is alive.
  startToCloseTimeout: '365d',
  heartbeatTimeout: '15s',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
  summary: 'Inspect, download, parse, validate and push',
});

export const { runScheduled } = proxyActivities<Activities>({
  startToCloseTimeout: '365d',
  heartbeatTimeout: '30s',
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
  summary: 'Look for new data, and wait until it has loaded',
});

// A message that is not deleted now is deleted by the next poll.
export const { deleteMessage } = proxyLocalActivities<Activities>({
  startToCloseTimeout: '5s',
  retry: ONCE,
  summary: 'Delete the queue message',
});
