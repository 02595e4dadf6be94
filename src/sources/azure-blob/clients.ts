import {
  ClientSecretCredential,
  ManagedIdentityCredential,
  type TokenCredential,
  WorkloadIdentityCredential,
} from '@azure/identity';
import { BlobServiceClient, StorageSharedKeyCredential } from '@azure/storage-blob';
import { StorageSharedKeyCredential as QueueKeyCredential, QueueServiceClient } from '@azure/storage-queue';
import type { AzureConnection } from './config.ts';

export interface Clients {
  readonly blobs: BlobServiceClient;
  readonly queues: QueueServiceClient;
}

// Callers retry, and say why they wait. The SDK's own retries would hide that for half a minute.
const OPTIONS = { retryOptions: { maxTries: 1 } };

/** Always explicit: DefaultAzureCredential would probe the cloud metadata address. */
function tokenCredential(connection: AzureConnection): TokenCredential {
  const { tenantId, clientId, clientSecret, authorityHost } = connection;
  const authority = { ...(authorityHost && { authorityHost }), disableInstanceDiscovery: true };
  if (tenantId && clientId && clientSecret) {
    return new ClientSecretCredential(tenantId, clientId, clientSecret, authority);
  }
  if (connection.workloadIdentity) return new WorkloadIdentityCredential({ tenantId, clientId, ...authority });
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
