import { Hono } from 'hono';
import type { Metrics } from './metrics.ts';

/** What must be so for a worker to do its work, by name. */
export type Readiness = () => Promise<Readonly<Record<string, boolean>>>;

export function monitoringRoutes({ registry }: Metrics, readiness: Readiness): Hono {
  return new Hono()
    .get('/metrics', async ({ body }) => body(await registry.metrics(), 200, { 'content-type': registry.contentType }))
    .get('/healthz', ({ json }) => json({ alive: true }))
    .get('/readyz', async ({ json }) => {
      const parts = await readiness();
      return json(parts, Object.values(parts).every(Boolean) ? 200 : 503);
    });
}
