import type { WaitOptions, WaitProgress } from '../client/follow.ts';
import { printable } from '../printable.ts';
import type { RunReport } from '../runs/report.ts';
import { refuseIf } from './command.ts';
import { counted, type Output } from './output.ts';
import { runsView } from './views.ts';

const BAR_WIDTH = 16;
const CLEAR_LINE = '\r\x1b[K';

function timeText(seconds: number): string {
  if (seconds < 100) return `${Math.ceil(seconds)} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** Rate and time left follow from what has been done since `first`, which was `seconds` ago. */
export function progressLine(now: WaitProgress, first: WaitProgress, seconds: number): string {
  const { done, of, rows, share, waitingFor } = now;
  const gained = share - first.share;
  return [
    `[${'#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '.')}] ${done}/${of} files`,
    counted(rows, 'row'),
    rows > first.rows && `${Math.round((rows - first.rows) / seconds).toLocaleString('en-US')}/s`,
    gained > 0 && share < 1 && `${timeText((seconds / gained) * (1 - share))} left`,
    waitingFor && `waiting: ${printable(waitingFor)}`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** Shows a bar on a terminal, and in a pipe only why it waits. Then prints the runs, and sets the exit status. */
export async function follow(output: Output, wait: (options: WaitOptions) => Promise<RunReport[]>): Promise<void> {
  const { stderr } = process;
  let first: { progress: WaitProgress; at: number } | undefined;
  let lastReason: string | undefined;
  function onProgress(progress: WaitProgress): void {
    // The clock starts with the runs, and not with the listing before them.
    if (!first || first.progress.of === 0) first = { progress, at: Date.now() };
    const line = progressLine(progress, first.progress, (Date.now() - first.at + 1) / 1000);
    if (stderr.isTTY) stderr.write(CLEAR_LINE + line.slice(0, stderr.columns - 1));
    else if (progress.waitingFor && progress.waitingFor !== lastReason)
      stderr.write(`Waiting: ${printable(progress.waitingFor)}\n`);
    lastReason = progress.waitingFor;
  }
  await output.flush();
  const runs = await wait({ onProgress }).finally(() => stderr.isTTY && stderr.write(CLEAR_LINE));
  await output.results(runs, runsView);
  refuseIf(runs.some(({ status }) => status !== 'success' && status !== 'superseded'));
}
