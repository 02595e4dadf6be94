import {
  AzureAuthorityHosts,
  ClientSecretCredential,
  CredentialUnavailableError,
  ManagedIdentityCredential,
  type TokenCredential,
  WorkloadIdentityCredential,
} from '@azure/identity';
import { BlobServiceClient, StorageSharedKeyCredential } from '@azure/storage-blob';
import { StorageSharedKeyCredential as QueueKeyCredential, QueueServiceClient } from '@azure/storage-queue';
import type { AzureConnection } from './config.ts';

interface Clients {
  readonly blobs: BlobServiceClient;
  readonly queues: QueueServiceClient;
}

// Callers retry, and say why they wait. The SDK's own retries would hide that for half a minute.
const OPTIONS = { retryOptions: { maxTries: 1 } };
const LOOK_UP_MS = 10_000;

/** The SDK drops Entra ID's answer to the look-up of a tenant, which is where a wrong tenant shows. So it is asked again. */
function explaining(credential: TokenCredential, { tenantId, authorityHost }: AzureConnection): TokenCredential {
  const host = authorityHost ?? process.env.AZURE_AUTHORITY_HOST ?? AzureAuthorityHosts.AzurePublicCloud;
  const url = `${host.replace(/\/$/, '')}/${tenantId ?? process.env.AZURE_TENANT_ID}/v2.0/.well-known/openid-configuration`;
  return {
    getToken: (scopes, options) =>
      credential.getToken(scopes, options).catch(async (error: Error) => {
        if (!error.message.includes('endpoints_resolution_error')) throw error;
        const answer = await fetch(url, { signal: AbortSignal.timeout(LOOK_UP_MS) })
          .then((reply) => reply.text())
          .catch(() => '');
        throw new CredentialUnavailableError(/AADSTS\d+/.exec(answer)?.[0] ?? error.message);
      }),
  };
}

/** Always explicit: DefaultAzureCredential would probe the cloud metadata address. */
function tokenCredential(connection: AzureConnection): TokenCredential {
  const { tenantId, clientId, clientSecret, authorityHost } = connection;
  const authority = { ...(authorityHost && { authorityHost }), disableInstanceDiscovery: true };
  if (tenantId && clientId && clientSecret) {
    return explaining(new ClientSecretCredential(tenantId, clientId, clientSecret, authority), connection);
  }
  if (connection.workloadIdentity)
    return explaining(new WorkloadIdentityCredential({ tenantId, clientId, ...authority }), connection);
  return new ManagedIdentityCredential({ clientId });
}

export function createClients(connection: AzureConnection): Clients {
  const { account = '', accountKey, connectionString } = connection;
  if (connectionString) {
    return {
      blobs: BlobServiceClient.fromConnectionString(connectionString, OPTIONS),
      queues: QueueServiceClient.fromConnectionString(connectionString, OPTIONS),
    };
  }
  const blobUrl = connection.blobEndpoint ?? `https://${account}.blob.core.windows.net`;
  const queueUrl = connection.queueEndpoint ?? `https://${account}.queue.core.windows.net`;
  if (accountKey) {
    return {
      blobs: new BlobServiceClient(blobUrl, new StorageSharedKeyCredential(account, accountKey), OPTIONS),
      queues: new QueueServiceClient(queueUrl, new QueueKeyCredential(account, accountKey), OPTIONS),
    };
  }
  const credential = tokenCredential(connection);
  return {
    blobs: new BlobServiceClient(blobUrl, credential, OPTIONS),
    queues: new QueueServiceClient(queueUrl, credential, OPTIONS),
  };
}
