import { ApplicationFailure, type ChildWorkflowOptions, log, ParentClosePolicy } from '@temporalio/workflow';
import { printable, shortened } from '../printable.ts';
import type { RunReport } from '../runs/report.ts';
import type { FileInput } from './contract.ts';
import { deleteMessage, loadFile } from './policies.ts';

// Ids are limited to 1,000 bytes and summaries to 400. A character can take four.
const NAME_IN_LABELS = 80;

export function fileWorkflowOptions({ sync, run, file }: FileInput): Omit<ChildWorkflowOptions, 'typeInfo'> {
  const name = shortened(printable(file), NAME_IN_LABELS);
  return {
    workflowId: `file/${sync}/${name.slice(name.lastIndexOf('/') + 1).replace(/[^\p{L}\p{N}._-]/gu, '_')}/${run}`,
    // Summaries are Markdown, and a name is text only inside a code span.
    staticSummary: `\`${name.replaceAll('`', "'")}\``,
    // The ledger tracks the run, so the parent may continue as new, or end, without it.
    parentClosePolicy: ParentClosePolicy.ABANDON,
    cancellationType: 'ABANDON',
  };
}

/** Loads one file. The result is null if it turned out to need no run. Its email is sent by the sync, which can make digests. */
export async function fileWorkflow(input: FileInput): Promise<RunReport | null> {
  const report = await loadFile(input);
  if (report?.status === 'failed') throw ApplicationFailure.nonRetryable(report.error, report.errorCode, report);
  await deleteMessage(input).catch(() => log.info('The queue message is left to the next poll'));
  return report;
}
