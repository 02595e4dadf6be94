import { z } from 'zod';
import { duration } from '../../config/duration.ts';
import type { Place } from '../place.ts';

const text = z.string().min(1);
const endpoint = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const SIGN_IN_KEYS = ['clientSecret', 'accountKey', 'connectionString', 'managedIdentity', 'workloadIdentity'] as const;

export const azureConnection = z
  .strictObject({
    type: z.literal('azure-blob'),
    account: z
      .string()
      .regex(/^[a-z0-9]{3,24}$/, "must be the storage account's name: 3 to 24 lower-case letters and digits")
      .optional(),
    container: z.string().regex(/^[a-z0-9$][a-z0-9-]{2,62}$/, 'must be a container name, with no folder after it'),
    tenantId: z
      .string()
      .regex(/^[0-9a-zA-Z.-]+$/, 'must be a tenant id or domain')
      .optional(),
    clientId: text.optional(),
    clientSecret: text.optional(),
    accountKey: text.optional(),
    connectionString: text.optional(),
    managedIdentity: z.boolean().optional(),
    workloadIdentity: z.boolean().optional(),
    blobEndpoint: endpoint.optional(),
    queueEndpoint: endpoint.optional(),
    authorityHost: z.url({ protocol: /^https$/, error: 'must be an https URL' }).optional(),
  })
  .superRefine((connection, context): void => {
    const need = (key: keyof typeof connection, reason: string): void => {
      if (!connection[key]) context.addIssue({ code: 'custom', path: [key], message: `is needed ${reason}` });
    };
    if (SIGN_IN_KEYS.filter((key) => connection[key]).length !== 1) {
      context.addIssue({ code: 'custom', message: `needs exactly one of ${SIGN_IN_KEYS.join(', ')}` });
    }
    if (!connection.connectionString) need('account', 'unless connectionString is given');
    if (connection.clientSecret) {
      need('tenantId', 'with clientSecret');
      need('clientId', 'with clientSecret');
    }
  });

export type AzureConnection = z.output<typeof azureConnection>;

/** `attributes` and `/attributes/` both mean the folder, and neither means `attributes-old/`. */
function asFolder(path: string): string {
  const bare = path.replace(/^\/+|\/+$/g, '');
  return bare === '' ? '' : `${bare}/`;
}

export const azureSelection = z.strictObject({
  queue: z
    .string()
    .regex(/^[a-z0-9][a-z0-9-]{2,62}$/, 'must be a queue name: lower-case letters, digits and hyphens')
    .optional(),
  folder: z.string().transform(asFolder).prefault(''),
  pattern: text.optional(),
  visibilityTimeout: duration
    .pipe(z.number().min(1000, 'must be 1s to 7d').max(604_800_000, 'must be 1s to 7d'))
    .prefault('5m'),
});

export type AzureSelection = z.output<typeof azureSelection>;

export function accountOf({ account, connectionString = '' }: AzureConnection): string | undefined {
  return (
    account ?? /AccountName=([^;]+)|BlobEndpoint=https:\/\/([a-z0-9]+)\./.exec(connectionString)?.findLast(Boolean)
  );
}

export function azurePlace(connection: AzureConnection, { folder, queue }: AzureSelection): Place {
  const account = accountOf(connection) ?? 'devstoreaccount1';
  return { container: `${account}/${connection.container}`, folder, queue: queue ? `${account}/${queue}` : '' };
}
