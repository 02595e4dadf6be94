import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ApplicationFailure,
  type ChildWorkflowOptions,
  log,
  ParentClosePolicy,
  sleep,
  startChild,
  upsertSearchAttributes,
} from '@temporalio/workflow';
import type { RunReport } from '../runs/report.ts';
import type { FileInput } from './contract.ts';
import { codeSpan, labelOf } from './details.ts';
import { deleteMessage, loadFile } from './policies.ts';
import { searchAttributes } from './search-attributes.ts';

// Self-hosted SQL stores keep 255 characters of a Keyword.
const NAME_IN_SEARCH = 255;
const TRIES_WHILE_CLOSING = 6;

export function fileWorkflowOptions({
  sync,
  run,
  file,
  isSearchable,
}: FileInput): Omit<ChildWorkflowOptions, 'typeInfo'> {
  const name = labelOf(file);
  return {
    workflowId: `file/${sync}/${name.slice(name.lastIndexOf('/') + 1).replace(/[^\p{L}\p{N}._-]/gu, '_')}/${run}`,
    staticSummary: codeSpan(name),
    ...(isSearchable && {
      typedSearchAttributes: searchAttributes({ sync, file: labelOf(file, NAME_IN_SEARCH), status: 'running' }),
    }),
    // The ledger tracks the run, so the parent may continue as new, or end, without it.
    parentClosePolicy: ParentClosePolicy.ABANDON,
    cancellationType: 'ABANDON',
  };
}

/**
 * Says whether it started one. A run that is running is offered again whenever it has no live attempt, in case its
 * workflow was lost. One that was queued again, as by `approve` or `resume`, may find its last workflow still closing.
 */
export async function startFile(input: FileInput, wasQueued: boolean): Promise<boolean> {
  for (let tries = 1; ; tries++) {
    try {
      await startChild(fileWorkflow, { ...fileWorkflowOptions(input), args: [input] });
      return true;
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    if (!wasQueued || tries === TRIES_WHILE_CLOSING) return false;
    await sleep('1s', { summary: "Wait for the run's last workflow to close" });
  }
}

/** The file is at fault and not the code, so a stack trace would only hide the cause. */
function failureOf(report: RunReport): ApplicationFailure {
  return Object.assign(ApplicationFailure.nonRetryable(report.error, report.errorCode, report), { stack: '' });
}

/** Loads one file. The result is null if it turned out to need no run. Its email is sent by the sync, which can make digests. */
export async function fileWorkflow(input: FileInput): Promise<RunReport | null> {
  const report = await loadFile(input);
  if (input.isSearchable) upsertSearchAttributes(searchAttributes({ status: report?.status ?? 'ignored' }));
  if (report?.status === 'failed') throw failureOf(report);
  await deleteMessage(input).catch(() => log.info('The queue message is left to the next poll'));
  return report;
}
