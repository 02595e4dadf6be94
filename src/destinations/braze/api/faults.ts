import { z } from 'zod';
import { Fault } from '../../../fault.ts';
import type { Answer } from '../../http.ts';

const text = z.string().optional().catch(undefined);

const brazeError = z.object({
  type: text,
  input_array: text,
  index: z.int().optional().catch(undefined),
  id: text,
  message: text,
  parameters: z.array(z.unknown()).catch([]),
  parameter_values: z.array(z.unknown()).catch([]),
});
export type BrazeError = z.infer<typeof brazeError>;

/** An error of an unknown shape still counts as an error. */
const anyError = z.preprocess(
  (error: unknown): unknown =>
    typeof error === 'object' && error && !Array.isArray(error) ? error : { message: String(error) },
  brazeError,
);

const brazeBody = z.object({
  message: text,
  notice: text,
  deleted: z.number().optional().catch(undefined),
  errors: z.preprocess((errors: unknown): unknown[] => [errors ?? []].flat(), z.array(anyError)).default([]),
});
export type BrazeBody = z.infer<typeof brazeBody>;

/** `undefined` for a reply that cannot be Braze's, such as a proxy's page. */
export function bodyOf({ json }: Answer): BrazeBody | undefined {
  const body = brazeBody.safeParse(json).data;
  return body?.message === undefined && body?.deleted === undefined ? undefined : body;
}

// No fault quotes Braze's own message, which can hold the API key or a row's values.

export function waitFault(code: string, message: string): Fault {
  return new Fault('wait', code, message);
}

const CHECK_URL =
  "Set the destination's `url` to your REST endpoint, such as https://rest.iad-01.braze.com, with no path.";

export function notBrazeFault(status: number): Fault {
  return waitFault(
    'unexpected_reply',
    `The reply (HTTP ${status}) is not one that Braze's API gives. Check for a proxy in between. ${CHECK_URL}`,
  );
}

export function missingCatalogFault(catalog: string | undefined): Fault {
  return waitFault(
    'catalog_not_found',
    `The workspace has no catalog named "${catalog}". Create it in Braze, or correct the sync's \`catalog\`.`,
  );
}

/** What keeps any request from Braze, whatever it carries. */
export function accessFault({ status }: Answer, body: BrazeBody | undefined, permission: string): Fault | undefined {
  const message = body?.message ?? '';
  if (status === 429) {
    return waitFault(
      'rate_limited',
      "Braze's rate limit is used up. If this lasts, lower the destination's `rateLimit` to leave room for other clients.",
    );
  }
  if (status === 403 || (status === 401 && /permission|access denied/i.test(message))) {
    return waitFault(
      'permission_denied',
      `Braze denied access (HTTP ${status}). Use an API key that has the permission ${permission} and allows this host's IP address.`,
    );
  }
  if (status === 401 || (status === 400 && /^invalid api key/i.test(message))) {
    return waitFault(
      'invalid_api_key',
      "Braze does not accept the API key. Check the destination's `apiKey`, and that `url` is the REST endpoint of the key's own Braze instance.",
    );
  }
  if (status >= 300 && status < 400)
    return waitFault('wrong_url', `The request was redirected (HTTP ${status}). ${CHECK_URL}`);
  return undefined;
}

/** For a status that says nothing about the rows. */
export function statusFault(status: number): Fault {
  return status === 404
    ? waitFault('wrong_url', `There is no such endpoint (HTTP 404). ${CHECK_URL}`)
    : notBrazeFault(status);
}
