import { messageOf } from '../../../fault.ts';
import type { Finding } from '../../../finding.ts';
import type { HttpClient } from '../../http.ts';
import { DELETE_GROUP } from '../rows/catalog.ts';
import type { Target } from '../settings.ts';
import { fetchFields } from './catalog-fields.ts';
import { type Endpoint, endpointOf } from './endpoint.ts';
import { accessFault, bodyOf, statusFault } from './faults.ts';

export async function checkBraze(http: HttpClient, target: Target, signal: AbortSignal): Promise<Finding[]> {
  if (target.catalog !== undefined) return checkCatalog(http, target, target.catalog, signal);
  const access = await probe(http, endpointOf(target, ''), signal);
  if (target.canvasId === undefined || access.result === 'failed') return [access];
  const message = 'Only a trigger shows whether it exists and is active. If it is not, the sync waits and says so.';
  return [access, { subject: `Braze Canvas ${target.canvasId}`, result: 'note', message }];
}

async function checkCatalog(http: HttpClient, target: Target, name: string, signal: AbortSignal): Promise<Finding[]> {
  const subject = `Braze catalog ${name}`;
  let found: Finding;
  try {
    const fields = await fetchFields(http, name, signal);
    found = { subject, result: 'ok', message: `It has ${fields.length} fields.` };
  } catch (error) {
    return [{ subject, result: 'failed', message: messageOf(error) }];
  }
  const write = await probe(http, endpointOf(target, ''), signal);
  const remove = await probe(http, endpointOf(target, DELETE_GROUP), signal);
  if (remove.result !== 'failed') return [found, write, remove];
  return [found, write, { ...remove, result: 'note', message: `${remove.message} Only rows marked DELETED need it.` }];
}

/** Sends `{}`, which names no user, item or Canvas. Braze looks at the key before the body, so a 400 proves the key. */
async function probe(http: HttpClient, { method, path, permission }: Endpoint, signal: AbortSignal): Promise<Finding> {
  const subject = `Braze ${permission}`;
  const answer = await http.send({ method, path, body: '{}' }, signal);
  if (answer.kind !== 'answer') return { subject, result: 'failed', message: answer.fault.message };
  const body = bodyOf(answer);
  const isJudged = body && (answer.status === 400 || answer.status < 300);
  const fault = accessFault(answer, body, permission) ?? (isJudged ? undefined : statusFault(answer.status));
  if (!fault) return { subject, result: 'ok', message: 'The API key is valid and has this permission.' };
  return { subject, result: fault.code === 'rate_limited' ? 'note' : 'failed', message: fault.message };
}
