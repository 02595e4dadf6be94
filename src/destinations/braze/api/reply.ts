import type { Batch, Reply } from '../../../deliver/writer.ts';
import type { Fault, Problem } from '../../../fault.ts';
import { type Body, textOfBody } from '../../../prepare/bodies.ts';
import type { Answer } from '../../http.ts';
import type { Target } from '../settings.ts';
import type { Endpoint } from './endpoint.ts';
import {
  accessFault,
  type BrazeBody,
  type BrazeError,
  bodyOf,
  missingCatalogFault,
  notBrazeFault,
  statusFault,
  waitFault,
} from './faults.ts';

interface Sent {
  readonly target: Target;
  readonly endpoint: Endpoint;
  readonly batch: Batch;
}

const TOO_LARGE: Problem = {
  code: 'request_too_large',
  message: 'Braze refused the row as too large (HTTP 413). Make it smaller.',
};

export function judge(answer: Answer, sent: Sent): Reply {
  const { status } = answer;
  const body = bodyOf(answer);
  const fault = accessFault(answer, body, sent.endpoint.permission) ?? (body && targetFault(status, body, sent.target));
  if (fault) return { kind: 'retry', fault };
  if (status < 300) return judgeSuccess(status, body, sent);
  if (status === 413) return { kind: 'refused', problem: TOO_LARGE };
  const isAboutRows =
    status === 400 || (status === 404 && body?.errors.some(({ id }: BrazeError): boolean => id === 'item-not-found'));
  return body && isAboutRows ? judgeRefusal(body, sent) : { kind: 'retry', fault: statusFault(status) };
}

/** What is wrong with the catalog or the Canvas, and so with no row. */
function targetFault(
  status: number,
  { message = '', notice = '', errors }: BrazeBody,
  target: Target,
): Fault | undefined {
  if (target.dataType === 'catalog' && status >= 400) {
    if (errors.some(({ id }: BrazeError): boolean => id === 'catalog-not-found'))
      return missingCatalogFault(target.catalog);
    if (errors.some(({ id }: BrazeError): boolean => /-size-limit-/.test(id ?? ''))) {
      return waitFault(
        'catalog_storage_full',
        "The account's catalog storage is full. Delete items or catalogs in Braze, or have the limit raised.",
      );
    }
  }
  if (target.dataType !== 'canvas-triggers') return undefined;
  const state = /paused|archived|stopped/i.exec(notice)?.[0].toLowerCase();
  if (state)
    return waitFault(
      'canvas_inactive',
      `The Canvas ${target.canvasId} is ${state}, so it sends nothing. Make it active in Braze.`,
    );
  if (status >= 400 && /canvas/i.test(message) && !/context|properties|recipient/i.test(message)) {
    return waitFault(
      'canvas_not_found',
      `Braze cannot trigger the Canvas ${target.canvasId}. Check the sync's \`canvasId\`, and that the Canvas is launched with API-triggered entry.`,
    );
  }
  return undefined;
}

function judgeSuccess(status: number, body: BrazeBody | undefined, sent: Sent): Reply {
  const isAccepted = body?.message === 'success' || body?.message === 'queued' || body?.deleted !== undefined;
  if (!body || !isAccepted) return { kind: 'unknown', fault: notBrazeFault(status) };
  if (body.notice && sent.target.dataType === 'canvas-triggers') {
    const message = `Braze attached a notice to a trigger of the Canvas ${sent.target.canvasId}, and may not have sent it. Check the Canvas in Braze.`;
    return { kind: 'unknown', fault: waitFault('canvas_notice', message) };
  }
  const { rejected, unplaced } = placeErrors(body.errors, sent);
  if (unplaced) {
    // The other rows were applied, so sending any again could double it; yet none is known to have arrived.
    const { length } = sent.batch.bodies;
    const problem = length === 1 ? rejection(describe(unplaced)) : unconfirmed(unplaced);
    for (let index = 0; index < length; index++) rejected.set(index, rejected.get(index) ?? problem);
  }
  return { kind: 'judged', rejected, others: 'delivered' };
}

function judgeRefusal(body: BrazeBody, sent: Sent): Reply {
  const { rejected, unplaced } = placeErrors(body.errors, sent);
  if (rejected.size > 0) return { kind: 'judged', rejected, others: 'retry' };
  return { kind: 'refused', problem: rejection(unplaced ? describe(unplaced) : `${body.message}`) };
}

function placeErrors(
  errors: readonly BrazeError[],
  sent: Sent,
): { rejected: Map<number, Problem>; unplaced: BrazeError | undefined } {
  const reasons = new Map<number, string>();
  let unplaced: BrazeError | undefined;
  for (const error of errors) {
    const rows = rowsOf(error, sent);
    if (rows.length === 0) unplaced ??= error;
    for (const row of rows)
      reasons.set(row, reasons.has(row) ? `${reasons.get(row)}; ${describe(error)}` : describe(error));
  }
  const rejected = new Map<number, Problem>();
  for (const [row, reason] of reasons) rejected.set(row, rejection(reason));
  return { rejected, unplaced };
}

/** /users/track names rows by their index, and catalogs by their ID. */
function rowsOf(error: BrazeError, { target, endpoint, batch }: Sent): number[] {
  if (target.dataType === 'catalog') {
    if (!error.parameters.includes('id')) return [];
    return batch.bodies.flatMap((body: Body, row: number): number[] =>
      error.parameter_values.includes(JSON.parse(textOfBody(body)).id) ? [row] : [],
    );
  }
  const { index, input_array: list = endpoint.list } = error;
  return index !== undefined && list === endpoint.list && batch.bodies[index] !== undefined ? [index] : [];
}

function describe({ type, id, message }: BrazeError): string {
  return [type ?? id, message].filter(Boolean).join(': ') || 'no reason given';
}

function sentence(reason: string): string {
  return reason.slice(0, 500).replace(/\.$/, '');
}

function rejection(reason: string): Problem {
  return {
    code: 'braze_rejected',
    message: `Braze refused the row: ${sentence(reason)}. Correct it and send it again.`,
  };
}

function unconfirmed(error: BrazeError): Problem {
  return {
    code: 'braze_unconfirmed',
    message: `Braze reported an error in this row's request without naming the row: ${sentence(describe(error))}. The row may have been applied, so look in Braze before sending it again.`,
  };
}
