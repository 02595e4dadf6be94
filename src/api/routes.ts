import { type Context, Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { z } from 'zod';
import { requestListing } from '../client/follow.ts';
import type { Session } from '../client/session.ts';
import type { Sync } from '../config/sync.ts';
import { messageOf, UsageError } from '../fault.ts';
import { UNFINISHED } from '../ledger/runs.ts';
import { isListingDue } from '../runs/listing.ts';
import { integrationOf, jobOf } from './integrations.ts';

const PAGE_SIZE = 10;

function refusal(status: ContentfulStatusCode, message: string): HTTPException {
  return new HTTPException(status, { message });
}

function offsetOf({ req }: Context): number {
  const cursor = req.query('cursor');
  if (!cursor) return 0;
  const offset = /^skip:(\d{1,9})$/.exec(Buffer.from(cursor, 'base64url').toString())?.[1];
  if (offset === undefined) throw refusal(400, 'Invalid cursor');
  return Number(offset);
}

/** `items` start at the offset, and go on past the page if there is another. */
async function page<T>(context: Context, items: readonly T[], show: (item: T) => object): Promise<Response> {
  const offset = offsetOf(context);
  const link = (rel: string, to: number): string =>
    `<${context.req.path}?cursor=${Buffer.from(`skip:${to}`).toString('base64url')}>; rel="${rel}"`;
  const links = [
    offset > 0 && link('prev', Math.max(0, offset - PAGE_SIZE)),
    items.length > PAGE_SIZE && link('next', offset + PAGE_SIZE),
  ].filter(Boolean);
  if (links.length > 0) context.header('Link', links.join(','));
  return context.json({ results: await Promise.all(items.slice(0, PAGE_SIZE).map(show)), message: 'success' });
}

function syncOf(session: Session, id: string): Sync {
  if (!z.guid().safeParse(id).success) throw refusal(400, 'Invalid integration ID');
  const sync = session.syncs(undefined).find(({ integrationId }) => integrationId === id.toLowerCase());
  if (!sync) throw refusal(404, 'Integration not found');
  return sync;
}

async function isInProgress(session: Session, name: string): Promise<boolean> {
  const { ledger, record } = await session.begun(name);
  if (record.state !== 'active') return false;
  return isListingDue(record) || (await ledger.runs.find(name, { statuses: UNFINISHED, limit: 1 })).length > 0;
}

/** The three endpoints of Braze's Cloud Data Ingestion API. */
export function cdiRoutes(session: Session, token: string): Hono {
  const refused = { message: { message: 'Invalid API key' } };
  return new Hono()
    .use(
      bearerAuth({
        token,
        noAuthenticationHeader: refused,
        invalidAuthenticationHeader: refused,
        invalidToken: refused,
      }),
    )
    .get('/cdi/integrations', (context) =>
      page(context, session.syncs(undefined).slice(offsetOf(context)), (sync) => integrationOf(session, sync)),
    )
    .get('/cdi/integrations/:id/job_sync_status', async (context) => {
      const { name } = syncOf(session, context.req.param('id'));
      const runs = await (await session.ledger()).runs.find(name, { limit: PAGE_SIZE + 1, skip: offsetOf(context) });
      return page(context, runs.reverse(), jobOf);
    })
    .post('/cdi/integrations/:id/sync', async (context) => {
      const { name } = syncOf(session, context.req.param('id'));
      if (await isInProgress(session, name)) throw refusal(429, 'Another job is in progress');
      await requestListing(session, name);
      return context.json({ message: 'success' }, 202);
    })
    .notFound((context) => context.json({ message: 'Not found' }, 404))
    .onError((error, context) => {
      if (error instanceof HTTPException) return error.res ?? context.json({ message: error.message }, error.status);
      return context.json({ message: messageOf(error) }, error instanceof UsageError ? 409 : 503);
    });
}
