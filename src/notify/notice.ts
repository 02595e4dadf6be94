import type { Sync } from '../config/sync.ts';
import { rowsRead } from '../deliver/progress.ts';
import type { Problem } from '../fault.ts';
import type { Run } from '../ledger/runs.ts';
import { printable, shortened } from '../printable.ts';
import { exceeds } from '../runs/outcome.ts';

/** Something to tell a sync's people. It holds names, codes and counts, and never a row. */
export interface Notice {
  /** What a digest counts it under. */
  readonly kind: string;
  readonly subject: string;
  readonly lines: readonly string[];
}

type Reasons = readonly { readonly code: string; readonly count: number }[];

const NAME_IN_SUBJECT = 80;

function isWanted({ notify }: Sync, { status, progress }: Run): boolean {
  if (status === 'queued') return false;
  if (status !== 'success' && status !== 'partial') return true;
  const { rejected } = notify;
  return (
    notify.success || (status === 'partial' && (typeof rejected === 'boolean' ? rejected : exceeds(progress, rejected)))
  );
}

export function noticeOfRun(sync: Sync, run: Run, reasons: Reasons): Notice | undefined {
  if (!isWanted(sync, run)) return undefined;
  const { id, status, progress, error } = run;
  const file = printable(run.file);
  const headline = {
    success: 'loaded',
    partial: `loaded with ${progress.rejected} of ${rowsRead(progress)} rows rejected`,
    held: 'is held',
    superseded: 'was superseded',
  };
  return {
    kind: status,
    subject: `${shortened(file, NAME_IN_SUBJECT)} ${headline[status as keyof typeof headline] ?? status}`,
    lines: [
      `File: ${file}`,
      `Run: ${id} (${status})`,
      `Rows: ${rowsRead(progress)} read, ${progress.delivered} delivered, ${progress.unchanged} unchanged, ${progress.rejected} rejected`,
      ...(error ? [`Cause (${error.code}): ${printable(error.message)}`] : []),
      ...reasons.map(({ code, count }) => `Rejected as ${code}: ${count}`),
      ...(reasons.length > 0 ? [`To see the rows: headgate rejects ${sync.name} --run ${id}`] : []),
      ...(status === 'failed'
        ? [`To try again: headgate retry ${sync.name} ${id}`, `To give it up: headgate dismiss ${sync.name} ${id}`]
        : []),
    ],
  };
}

export function noticeOfForeignMessage(sync: Sync, id: string): Notice {
  return {
    kind: 'foreign message',
    subject: 'a queue message is not an Azure event',
    lines: [
      `Message ${id} is not an Azure event. It was left in the queue, because it may be someone else's. It blocks nothing.`,
      `To delete it: headgate dismiss ${sync.name} ${id}`,
    ],
  };
}

export function noticeOfChange(subject: string, text: string): Notice {
  return {
    kind: 'change',
    subject: shortened(printable(subject), 2 * NAME_IN_SUBJECT),
    lines: text.split('\n').map(printable),
  };
}

export function noticeOfWait({ code, message }: Problem, since: number): Notice {
  return {
    kind: 'waiting',
    subject: `waiting (${code})`,
    lines: [
      `The sync has been waiting since ${new Date(since).toISOString()}.`,
      `Cause (${code}): ${printable(message)}`,
      'Nothing is lost. It goes on by itself once the cause has passed, and this is the only alert about it.',
    ],
  };
}

export const WAIT_IS_OVER: Notice = {
  kind: 'recovered',
  subject: 'is no longer waiting',
  lines: ['What the sync was waiting for has passed, and it has gone on from where it was.'],
};

export function noticeOfSilence({ name }: Sync, since: number): Notice {
  return {
    kind: 'silence',
    subject: 'no file has come',
    lines: [
      `No new file has come since ${new Date(since).toISOString()}, which is longer than notify.noFileFor.`,
      `Look at the job that writes the files. To see what is in the folder: headgate check ${name}`,
    ],
  };
}

export const FILES_AGAIN: Notice = {
  kind: 'recovered',
  subject: 'files are coming again',
  lines: ['A new file has come, after a time without any.'],
};
