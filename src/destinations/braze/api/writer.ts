import { hash } from 'node:crypto';
import type { Batch, Budget, Reply, Writer } from '../../../deliver/writer.ts';
import { joinBodies } from '../../../prepare/bodies.ts';
import type { HttpClient } from '../../http.ts';
import type { Connection, Target } from '../settings.ts';
import { endpointOf } from './endpoint.ts';
import { holdUntil } from './rate-limit.ts';
import { judge } from './reply.ts';

/** Braze's 4 MB, less room for what surrounds the records. */
const BATCH_BYTES = 3_990_000;

export function brazeWriter(http: HttpClient, connection: Connection, target: Target): Writer {
  const { batchRows } = endpointOf(target, '');
  const repeatsKeys = target.dataType === 'events' || target.dataType === 'purchases';
  const budget = budgetOf(connection, target);
  const lead = target.canvasId === undefined ? '' : `"canvas_id":${JSON.stringify(target.canvasId)},`;
  return {
    limits: { batchRows, batchBytes: BATCH_BYTES, concurrency: connection.concurrency, repeatsKeys },
    budget: (): Budget | undefined => budget,
    async write(batch: Batch, signal: AbortSignal): Promise<Reply> {
      // A Canvas request without recipients could be taken for a broadcast.
      if (batch.bodies.length === 0) return { kind: 'judged', rejected: new Map(), others: 'delivered' };
      const endpoint = endpointOf(target, batch.group);
      const body = joinBodies(`{${lead}"${endpoint.list}":[`, batch.bodies, ',', ']}');
      const answer = await http.send({ method: endpoint.method, path: endpoint.path, body }, signal);
      if (answer.kind !== 'answer') return answer;
      return { ...judge(answer, { target, endpoint, batch }), holdUntil: holdUntil(answer, Date.now()) };
    },
  };
}

function budgetOf({ url, apiKey, workspace, rateLimit }: Connection, target: Target): Budget | undefined {
  if (rateLimit === 'off') return undefined;
  const { name, requests, perMs } = endpointOf(target, '').rate;
  const owner = workspace === undefined ? `key:${hash('sha256', apiKey).slice(0, 16)}` : `workspace:${workspace}`;
  return {
    key: `braze/${new URL(url).host}/${owner}/${name}`,
    requests: rateLimit?.requests ?? requests,
    perMs: rateLimit?.per ?? perMs,
  };
}
