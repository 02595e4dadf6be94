import type { DataPoints } from '../changes/comparer.ts';
import type { SyncFinding } from '../client/check.ts';
import type { StateResult } from '../client/lifecycle.ts';
import type { SyncStatus } from '../client/status.ts';
import type { SchemaColumn } from '../destinations/destination.ts';
import { printable } from '../printable.ts';
import type { RunReport } from '../runs/report.ts';
import { table } from './output.ts';

function indented(text: string): string {
  return text.replace(/^/gm, '  ');
}

function tally(counts: Readonly<Record<string, number | undefined>>): string {
  return Object.entries(counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ');
}

export function dataPointsView({ sent, saved }: DataPoints): string {
  return `Data points: ${sent.toLocaleString('en-US')} sent, ${saved.toLocaleString('en-US')} saved`;
}

export function runsView(runs: readonly RunReport[]): string {
  if (runs.length === 0) return 'No runs.';
  const [header, ...lines] = table([
    ['RUN', 'STATUS', 'READ', 'DELIVERED', 'UNCHANGED', 'REJECTED', 'RESENT', 'STARTED (UTC)', 'FILE'],
    ...runs.map((run) => {
      const started = run.startedAt?.slice(0, 19).replace('T', ' ') ?? '';
      return [run.id, run.status, run.read, run.delivered, run.unchanged, run.rejected, run.resent, started, run.file];
    }),
  ]).split('\n');
  const causes = runs.map(
    ({ error, dataPoints }) =>
      (dataPoints ? `\n  ${dataPointsView(dataPoints)}` : '') + (error ? `\n  ${printable(error)}` : ''),
  );
  return [header, ...lines.map((line, index) => line + causes[index])].join('\n');
}

export function statusView({
  sync,
  state,
  beganAt,
  nextRunAt,
  waitingFor,
  runs,
  open,
  ignored,
  foreignMessages,
}: SyncStatus): string {
  const details = [
    ...waitingFor.map(
      ({ code, message, since }) => `waiting${since ? ` since ${since}` : ''} (${code}): ${printable(message)}`,
    ),
    nextRunAt && `next run: ${nextRunAt}`,
    tally(runs) && `runs: ${tally(runs)}`,
    tally(ignored) && `events ignored: ${tally(ignored)}`,
    foreignMessages.length > 0 && `queue messages that are not events: ${foreignMessages.join(', ')}`,
    open.length > 0 && runsView(open),
  ].filter((line) => typeof line === 'string' && line !== '') as string[];
  return [`${sync}: ${state}${beganAt ? `, began ${beganAt}` : ''}`, ...details.map(indented)].join('\n');
}

export function findingsView(findings: readonly SyncFinding[]): string {
  const lines = findings.flatMap(({ sync, subject, result, message }) =>
    message
      .split('\n')
      .map((line, index) => (index === 0 ? [result, sync ?? '', subject, line] : ['', '', '', `  ${line}`])),
  );
  return table(lines);
}

export function schemaView(columns: readonly SchemaColumn[]): string {
  return table([
    ['COLUMN', 'TYPE', 'NOTES'],
    ...columns.map(({ name, type, notes }) => [name, type, notes.join(', ')]),
  ]);
}

export function stateView({ sync, state, confirmed }: StateResult): string {
  return confirmed
    ? `${sync} is ${state}`
    : `${sync} will be ${state} once a worker runs: none answers now. Run \`headgate worker\`.`;
}
