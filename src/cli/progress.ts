import type { WaitOptions, WaitProgress } from '../client/follow.ts';
import { printable } from '../printable.ts';
import type { RunReport } from '../runs/report.ts';
import { refuseIf } from './command.ts';
import { counted, type Output } from './output.ts';
import { runsView } from './views.ts';

const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\x1b[K';

function bar({ done, of, rows, waitingFor }: WaitProgress, seconds: number): string {
  const filled = of === 0 ? 0 : Math.round((done / of) * BAR_WIDTH);
  const rate = `${Math.round(rows / seconds).toLocaleString('en-US')}/s`;
  const left = done > 0 && done < of ? `, ${Math.ceil((seconds / done) * (of - done))} s left` : '';
  const waiting = waitingFor ? `; waiting: ${printable(waitingFor)}` : '';
  return `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${done}/${of} files, ${counted(rows, 'row')}, ${rate}${left}${waiting}`;
}

/** Shows a bar on a terminal, and in a pipe only why it waits. Then prints the runs, and sets the exit status. */
export async function follow(output: Output, wait: (options: WaitOptions) => Promise<RunReport[]>): Promise<void> {
  const { stderr } = process;
  const startedAt = Date.now();
  let lastReason: string | undefined;
  function onProgress(progress: WaitProgress): void {
    const seconds = (Date.now() - startedAt + 1) / 1000;
    if (stderr.isTTY) stderr.write(CLEAR_LINE + bar(progress, seconds).slice(0, stderr.columns - 1));
    else if (progress.waitingFor && progress.waitingFor !== lastReason)
      stderr.write(`Waiting: ${printable(progress.waitingFor)}\n`);
    lastReason = progress.waitingFor;
  }
  await output.flush();
  const runs = await wait({ onProgress }).finally(() => stderr.isTTY && stderr.write(CLEAR_LINE));
  await output.results(runs, runsView);
  refuseIf(runs.some(({ status }) => status !== 'success' && status !== 'superseded'));
}
