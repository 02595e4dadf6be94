import { hash } from 'node:crypto';
import type { Batch, Budget, Reply, Writer } from '../../deliver/writer.ts';
import type { Finding } from '../../finding.ts';
import { joinBodies } from '../../prepare/bodies.ts';
import type { Destination } from '../destination.ts';
import { HttpClient } from '../http.ts';
import { checkAccess } from './check.ts';
import { judge } from './reply.ts';
import type { Connection, Target } from './settings.ts';

export function openDestination(connection: Connection, target: Target): Destination<Target> {
  const { url, apiKey, passKey, concurrency, retries } = connection;
  const http = new HttpClient({
    service: 'HCL CDP',
    url,
    headers: { 'content-type': 'application/json', 'x-api-key': apiKey, 'x-api-passkey': passKey },
    timeoutMs: connection.timeout,
  });
  const post = async (body: string | Uint8Array, signal: AbortSignal): Promise<Reply> =>
    judge(await http.send({ method: 'POST', path: '', body }, signal), connection);
  const budget = budgetOf(connection);
  const writer: Writer = {
    // No body for several events is documented.
    limits: {
      batchRows: 1,
      batchBytes: Number.POSITIVE_INFINITY,
      concurrency,
      repeatsKeys: false,
      chunkRows: target.batchSize,
      retries,
    },
    budget: (): Budget | undefined => budget,
    write: ({ bodies }: Batch, signal: AbortSignal): Promise<Reply> => post(joinBodies('', bodies, ',', ''), signal),
  };
  return {
    // It leaves out the keys, because keys rotate.
    identity: `hcl-cdp ${new URL(url).href.replace(/\/+$/, '')} ${target.eventType}`,
    plan: async (): Promise<Target> => target,
    open: async (): Promise<{ plan: Target; writer: Writer }> => ({ plan: target, writer }),
    check: (signal: AbortSignal): Promise<Finding[]> =>
      checkAccess((body: string): Promise<Reply> => post(body, signal)),
    close: (): Promise<void> => http.close(),
  };
}

function budgetOf({ url, apiKey, rateLimit }: Connection): Budget | undefined {
  if (rateLimit === undefined || rateLimit === 'off') return undefined;
  const key = `hcl-cdp/${new URL(url).host}/${hash('sha256', apiKey).slice(0, 16)}`;
  return { key, requests: rateLimit.requests, perMs: rateLimit.per };
}
