import type { Reply, Tracking } from '../../deliver/writer.ts';
import { type Diagnosis, Fault, type Problem } from '../../fault.ts';
import { printable } from '../../printable.ts';
import type { Answer, NoAnswer } from '../http.ts';
import { retryAt } from '../retry-after.ts';
import { type Connection, EXAMPLE_URL } from './settings.ts';

const MAX_TEXT = 500;
const NONE_REJECTED: ReadonlyMap<number, Problem> = new Map();
const CHECK_URL = `Set the destination's \`url\` to your tenant's whole endpoint, such as ${EXAMPLE_URL}.`;
const IF_ONE_ROW =
  'If the same rows keep failing while others arrive (see `headgate tracking SYNC --errors`), set `onDoubt: reject` under `to` and restart the workers: those rows are then set aside, and the file goes on.';

/** The statuses that blame what the request carried. */
const ABOUT_THE_ROW = [400, 413, 422];

/** Judges the result of sending one event. */
export function judge(result: Answer | NoAnswer, connection: Connection): Reply {
  if (result.kind === 'answer') return judgeAnswer(result, connection);
  const { kind, fault } = result;
  const unanswered = { statusCode: null, isSuccess: false, message: fault.message, id: '' };
  if (kind === 'retry') return { kind, fault, tracking: unanswered };
  const { serverError } = result;
  const cause = serverError
    ? `HCL CDP answered with HTTP ${serverError.status}. An outage needs nothing from you.`
    : fault.message;
  return {
    kind,
    fault: new Fault('wait', fault.code, `${cause} ${IF_ONE_ROW}`),
    ...(serverError ? failureOf(serverError, connection) : { tracking: unanswered }),
  };
}

function judgeAnswer(answer: Answer, connection: Connection): Reply {
  const { status, json } = answer;
  // A 2xx that is not JSON is some other server's, such as a sign-in page. To believe it would lose every row.
  if (status < 300 && typeof json === 'object' && json !== null) {
    const tracking = { statusCode: status, isSuccess: true, message: textIn(json, 'message'), id: textIn(json, 'id') };
    return { kind: 'judged', rejected: NONE_REJECTED, others: 'delivered', tracking };
  }
  const failure = failureOf(answer, connection);
  if (ABOUT_THE_ROW.includes(status)) return { kind: 'refused', problem: rejection(failure.tracking), ...failure };
  return { kind: status < 300 ? 'unknown' : 'retry', fault: new Fault('wait', ...diagnose(status)), ...failure };
}

function failureOf(
  { status, headers, json }: Answer,
  { apiKey, passKey }: Connection,
): { tracking: Tracking; holdUntil: number | undefined } {
  const message = textIn(json, 'message', [apiKey, passKey]) || 'No reason given';
  return {
    tracking: { statusCode: status, isSuccess: false, message, id: textIn(json, 'id') },
    holdUntil: retryAt(status, headers['retry-after'], Date.now()),
  };
}

function textIn(json: unknown, key: string, secrets: readonly string[] = []): string {
  const value = (json as Record<string, unknown> | null | undefined)?.[key];
  if (typeof value !== 'string' && typeof value !== 'number') return '';
  return secrets
    .reduce((text: string, secret: string): string => text.replaceAll(secret, '***'), String(value))
    .slice(0, MAX_TEXT);
}

function rejection({ statusCode, message }: Tracking): Problem {
  if (statusCode === 413) {
    return { code: 'request_too_large', message: 'HCL CDP refused the row as too large (HTTP 413). Make it smaller.' };
  }
  return {
    code: 'hcl_rejected',
    message: `HCL CDP refused the row (HTTP ${statusCode}): ${printable(message).replace(/\.$/, '')}. Correct it and send it again. If every row is refused, check \`primaryIdentifier\` and \`identifierInProperties\`.`,
  };
}

/** Never quotes the CDP's own message, which may hold a row's values. */
function diagnose(status: number): Diagnosis {
  if (status === 401) {
    return [
      'invalid_api_key',
      "HCL CDP does not accept the keys (HTTP 401). Set the destination's `apiKey` and `passKey` to those of a REST API source of this tenant, then restart the workers.",
    ];
  }
  if (status === 403) {
    return [
      'permission_denied',
      "HCL CDP denied access (HTTP 403). Check the destination's `apiKey`, `passKey` and `url`, that their REST API source is active, and that this host's IP address is allowed.",
    ];
  }
  if (status === 429) {
    return [
      'rate_limited',
      "HCL CDP asks for fewer requests (HTTP 429). If this lasts, set or lower the destination's `rateLimit`.",
    ];
  }
  if (status === 404 || status === 405)
    return ['wrong_url', `There is no such endpoint (HTTP ${status}). ${CHECK_URL}`];
  if (status >= 300 && status < 400) return ['wrong_url', `The request was redirected (HTTP ${status}). ${CHECK_URL}`];
  return [
    'unexpected_reply',
    `The reply (HTTP ${status}) is not one that HCL CDP's API gives. Check for a proxy in between. ${CHECK_URL}`,
  ];
}
