import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import { cdiRoutes } from '../api/routes.ts';
import { Session } from '../client/session.ts';
import { UsageError } from '../fault.ts';
import { monitoringRoutes, type Readiness } from '../monitoring/routes.ts';
import type { Services } from './services.ts';

/** Serves what the config asks for, until the result is disposed of. */
export async function openEndpoints(
  { config, metrics, log }: Services,
  readiness: Readiness,
): Promise<AsyncDisposable> {
  await using stack = new AsyncDisposableStack();

  async function serve(key: string, { host, port }: { host: string; port: number }, routes: Hono): Promise<void> {
    const server = createServer(getRequestListener(routes.fetch, { overrideGlobalObjects: false }));
    await once(server.listen(port, host), 'listening').catch(({ code }: NodeJS.ErrnoException) => {
      throw new UsageError(
        `${key} cannot listen at ${host}:${port} (${code}). Check ${key}.host, and give each worker on a host its own ${key}.port.`,
      );
    });
    stack.defer(() => server.close().closeAllConnections());
    log.info({ host, port }, `Serving ${key}`);
  }

  if (config.monitoring && metrics)
    await serve('monitoring', config.monitoring(), monitoringRoutes(metrics, readiness));
  if (config.api) {
    const session = stack.adopt(new Session(config), (opened) => opened.close());
    await serve('api', config.api(), cdiRoutes(session, config.api().token));
  }
  return stack.move();
}
