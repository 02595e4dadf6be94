import type { Finding } from '../../../finding.ts';
import type { Destination } from '../../destination.ts';
import { HttpClient } from '../../http.ts';
import type { Connection, Plan, Target } from '../settings.ts';
import { cachedFields } from './catalog-fields.ts';
import { checkBraze } from './check.ts';
import { brazeWriter } from './writer.ts';

export function brazeHttp(connection: Connection): HttpClient {
  return new HttpClient({
    service: 'Braze',
    url: connection.url,
    headers: { authorization: `Bearer ${connection.apiKey}`, 'content-type': 'application/json' },
    timeoutMs: connection.timeout,
  });
}

export function openDestination(connection: Connection, target: Target): Destination<Plan> {
  const http = brazeHttp(connection);
  const fieldsOf = target.catalog === undefined ? undefined : cachedFields(http, target.catalog);
  const writer = brazeWriter(http, connection, target);
  const planOf = async (signal: AbortSignal): Promise<Plan> =>
    fieldsOf ? { target, fields: await fieldsOf(signal) } : { target };
  return {
    identity: identityOf(connection, target),
    plan: (_, signal): Promise<Plan> => planOf(signal),
    open: async (_, signal) => ({ plan: await planOf(signal), writer }),
    check: (signal: AbortSignal): Promise<Finding[]> => checkBraze(http, target, signal),
    close: (): Promise<void> => http.close(),
  };
}

/** It leaves out the API key, because keys rotate. */
function identityOf({ url, workspace }: Connection, { dataType, catalog, canvasId }: Target): string {
  const place = new URL(url).href.replace(/\/+$/, '');
  return ['braze', place, workspace && `(${workspace})`, dataType, catalog ?? canvasId].filter(Boolean).join(' ');
}
