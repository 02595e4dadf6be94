import type { RunStatus } from '../ledger/tables.ts';
import { runScheduled } from './policies.ts';

/**
 * What a sync's Temporal Schedule starts. It has the sync look for new data, and stays open until that has loaded, so
 * the schedule skips a turn that would overlap. The result counts the runs by status.
 */
export function scheduledWorkflow({ sync }: { sync: string }): Promise<Partial<Record<RunStatus, number>>> {
  return runScheduled({ sync });
}
