import type { PreviewRow } from '../client/preview.ts';
import { printable } from '../printable.ts';
import { type Invocation, refuseIf } from './command.ts';
import { counted } from './output.ts';
import { dataPointsView } from './views.ts';

type Kind = 'delivered' | 'unchanged' | 'rejected';

function lineOf(result: PreviewRow, json: boolean): string {
  if ('record' in result) {
    // In valid JSON a raw line break is only white space.
    const record = result.record.replace(/[\r\n]/g, ' ');
    return json ? `{"row":${result.row},"record":${record}}` : `${result.row}  ${printable(record)}`;
  }
  if (json) return JSON.stringify(result);
  if ('unchanged' in result) return `${result.row}  unchanged`;
  return `${result.row}  rejected (${result.error.code}): ${printable(result.error.message)}`;
}

function countsView({ delivered, unchanged, rejected }: Record<Kind, number>): string {
  return `${counted(delivered, 'row')} would be sent, ${unchanged > 0 ? `${unchanged} unchanged, ` : ''}and ${rejected} rejected.`;
}

/** The whole file is checked, however little of it is shown. */
export async function preview(
  { client, output, options }: Invocation<object & { summary?: boolean }>,
  limit: number | undefined,
  sync: string,
  file: string | undefined,
): Promise<void> {
  const sample = { file, onNote: (note: string): void => void output.note(note) };
  if (options.summary) {
    const summary = await client.previewSummary(sync, sample);
    const points = summary.dataPoints ? `\n${dataPointsView(summary.dataPoints)}` : '';
    await output.result(summary, countsView(summary) + points);
    return refuseIf(summary.rejected > 0);
  }
  const most = limit ?? Number.POSITIVE_INFINITY;
  const counts = { delivered: 0, unchanged: 0, rejected: 0 };
  for await (const result of client.preview(sync, sample)) {
    const kind = 'record' in result ? 'delivered' : 'error' in result ? 'rejected' : 'unchanged';
    if (++counts[kind] <= most) await output.write(`${lineOf(result, output.json)}\n`);
  }
  const cut =
    Math.max(...Object.values(counts)) > most ? ` The first ${limit} of each are shown; --all shows all.` : '';
  if (!output.json) await output.write(`${countsView(counts)}${cut}\n`);
  refuseIf(counts.rejected > 0);
}
