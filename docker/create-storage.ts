// Creates the container and queue that docker/headgate.yaml reads. Headgate itself never creates anything in Azure.
import { ContainerClient } from '@azure/storage-blob';
import { QueueClient } from '@azure/storage-queue';

const connectionString = process.env.AZURE_STORAGE_CONNECTION_STRING;
if (!connectionString) throw new Error('Set AZURE_STORAGE_CONNECTION_STRING.');

await new ContainerClient(connectionString, 'exports').createIfNotExists();
await new QueueClient(connectionString, 'attributes').createIfNotExists();
