import type { Reply } from '../../deliver/writer.ts';
import type { Finding } from '../../finding.ts';

const subject = 'HCL CDP';

/** The API has no call that only reads, so this posts `{}`, which names no user and no event. */
export async function checkAccess(post: (body: string) => Promise<Reply>): Promise<Finding[]> {
  return [{ subject, ...verdictOn(await post('{}')) }];
}

function verdictOn(reply: Reply): Omit<Finding, 'subject'> {
  if (reply.kind === 'judged' || reply.kind === 'refused') {
    return {
      result: 'ok',
      message: 'It answers, and did not refuse the keys. Only a real event shows whether `primaryIdentifier` is right.',
    };
  }
  const { fault, tracking } = reply;
  if (tracking?.statusCode === 500) {
    // How a tenant answers an empty event is not documented.
    return { result: 'note', message: 'It answered an empty request with HTTP 500, so the keys could not be tested.' };
  }
  if (fault.code === 'server_error') {
    return { result: 'failed', message: `It answered with HTTP ${tracking?.statusCode}. Try again in a while.` };
  }
  // Where no answer came, the tracking has the cause without the advice about rows.
  const message = tracking?.statusCode === null ? tracking.message : fault.message;
  return { result: fault.code === 'rate_limited' ? 'note' : 'failed', message };
}
