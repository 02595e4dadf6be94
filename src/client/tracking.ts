import type { Session } from './session.ts';
import { csvLine, defuse } from './spreadsheet.ts';

/** How the destination answered one event. The first five names are those of HCL's own result files. */
export interface TrackingRecord {
  readonly status_message: 'Success' | 'Error';
  readonly statusCode: number | null;
  readonly message: string;
  readonly id: string;
  readonly timestamp: string;
  readonly run: string;
  readonly file: string;
  readonly row: number;
}

export interface TrackingFilter {
  readonly run?: string;
  readonly errors?: boolean;
}

const COLUMNS = ['status_message', 'statusCode', 'message', 'id', 'timestamp', 'run', 'file', 'row'] as const;

export async function* tracking(
  session: Session,
  name: string,
  { run, errors }: TrackingFilter = {},
): AsyncGenerator<TrackingRecord> {
  const ledger = await session.ledger();
  for (const { id: runId, file } of await ledger.runs.find(session.sync(name).name, {
    ids: run === undefined ? undefined : [run],
  })) {
    for await (const { isSuccess, statusCode, message, id, at, row } of ledger.tracking.of(runId)) {
      if (errors && isSuccess) continue;
      const timestamp = new Date(at).toISOString();
      yield {
        status_message: isSuccess ? 'Success' : 'Error',
        statusCode,
        message,
        id,
        timestamp,
        run: runId,
        file,
        row,
      };
    }
  }
}

export async function* trackingAsCsv(records: AsyncIterable<TrackingRecord>): AsyncGenerator<string> {
  yield csvLine(COLUMNS);
  for await (const record of records) yield csvLine(COLUMNS.map((column) => defuse(String(record[column] ?? ''))));
}
