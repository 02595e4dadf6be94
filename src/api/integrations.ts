import type { Session } from '../client/session.ts';
import type { Sync } from '../config/sync.ts';
import type { Run } from '../ledger/runs.ts';
import type { RunStatus } from '../ledger/tables.ts';
import { isoTime } from '../runs/report.ts';

/** A run as Braze's CDI API shows one. */
interface Job {
  readonly job_status: string;
  readonly sync_start_time: string | null;
  readonly sync_finish_time: string | null;
  readonly last_timestamp_synced: string | null;
  readonly rows_synced: number;
  readonly rows_failed_with_errors: number;
}

function jobStatus({ status, progress }: Run): string {
  // To Braze, `error` means that no row was synced.
  const cutShort = progress.delivered + progress.unchanged > 0 ? 'partial' : 'error';
  const statuses: Record<RunStatus, string> = {
    queued: 'running',
    held: 'running',
    running: 'running',
    success: 'success',
    partial: 'partial',
    failed: cutShort,
    superseded: cutShort,
    dismissed: cutShort,
  };
  return statuses[status];
}

export function jobOf(run: Run): Job {
  const { delivered, unchanged, rejected } = run.progress;
  return {
    job_status: jobStatus(run),
    sync_start_time: isoTime(run.startedAt ?? run.queuedAt),
    sync_finish_time: isoTime(run.finishedAt),
    last_timestamp_synced: isoTime(run.modifiedAt),
    rows_synced: delivered + unchanged,
    rows_failed_with_errors: rejected,
  };
}

/** A sync as Braze's CDI API shows an integration. */
export async function integrationOf(session: Session, sync: Sync): Promise<Record<string, string | null>> {
  const { name, source, destination } = sync;
  const ledger = await session.ledger();
  const record = await ledger.syncs.get(name);
  const [last] = (await ledger.runs.find(name, { limit: 1 })).map(jobOf);
  const next = sync.schedule && (await (await session.workflows()).withSchedules((all) => all.nextRunAt(name)));
  return {
    integration_id: sync.integrationId,
    app_group_id: destination.name,
    integration_name: name,
    integration_type: (sync.target as { dataType?: string }).dataType ?? destination.type,
    integration_status: record?.state ?? 'stopped',
    contact_emails: sync.notify.emails.join(','),
    last_updated_at: isoTime(record?.beganAt ?? null),
    warehouse_type: source.type,
    last_job_start_time: last?.sync_start_time ?? null,
    last_job_status: last?.job_status ?? null,
    next_scheduled_run: next?.toISOString() ?? null,
  };
}
