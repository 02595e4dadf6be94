import { z } from 'zod';
import type { HttpClient } from '../../http.ts';
import type { CatalogField } from '../settings.ts';
import { accessFault, bodyOf, missingCatalogFault, statusFault } from './faults.ts';

const catalog = z.object({ name: z.string(), fields: z.array(z.object({ name: z.string(), type: z.string() })) });
const listing = z.object({ catalogs: z.array(catalog) });

/** Throws a `wait` Fault. */
export async function fetchFields(http: HttpClient, name: string, signal: AbortSignal): Promise<CatalogField[]> {
  const answer = await http.send({ method: 'GET', path: '/catalogs' }, signal);
  if (answer.kind !== 'answer') throw answer.fault;
  const catalogs = answer.status === 200 ? listing.safeParse(answer.json).data?.catalogs : undefined;
  if (!catalogs) throw accessFault(answer, bodyOf(answer), 'catalogs.get') ?? statusFault(answer.status);
  const found = catalogs.find((each: z.infer<typeof catalog>): boolean => each.name === name);
  if (!found) throw missingCatalogFault(name);
  return found.fields;
}

/** Braze allows a workspace 50 listings a minute. */
const KEEP_MS = 10_000;

/** Runs that start together share one request. A failure is not kept. */
export function cachedFields(http: HttpClient, name: string): (signal: AbortSignal) => Promise<CatalogField[]> {
  let latest: Promise<CatalogField[] | undefined> = Promise.resolve(undefined);
  let expires = 0;
  return (signal: AbortSignal): Promise<CatalogField[]> => {
    const next = latest.then(async (kept: CatalogField[] | undefined): Promise<CatalogField[]> => {
      if (kept && Date.now() < expires) return kept;
      const fields = await fetchFields(http, name, signal);
      expires = Date.now() + KEEP_MS;
      return fields;
    });
    latest = next.catch((): undefined => undefined);
    return next;
  };
}
