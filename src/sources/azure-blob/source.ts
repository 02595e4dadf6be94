import { addAbortSignal, type Readable } from 'node:stream';
import type { BlobItem, ContainerClient } from '@azure/storage-blob';
import type { QueueClient } from '@azure/storage-queue';
import { messageOf, UsageError } from '../../fault.ts';
import { type Finding, probe } from '../../finding.ts';
import type { EventQueue, FileSource, FileVersion, ListingPage, StoredFile } from '../source.ts';
import { createClients } from './clients.ts';
import { type AzureConnection, type AzureSelection, accountOf } from './config.ts';
import { callAzure, codeOf, ROLES, statusOf } from './errors.ts';
import { bareEtag, type NameFilter, nameFilter } from './names.ts';
import { eventQueue, proveProcessorRole } from './queue.ts';

const PAGE_SIZE = 2000;

type Properties = Partial<
  Pick<BlobItem['properties'], 'etag' | 'lastModified' | 'contentLength' | 'contentMD5' | 'copyStatus'>
>;

function storedFile(name: string, properties: Properties): StoredFile {
  const { etag, lastModified, contentLength = 0, contentMD5, copyStatus = 'success' } = properties;
  return {
    name,
    etag: bareEtag(etag),
    modifiedAt: Number(lastModified),
    size: contentLength,
    md5: contentMD5?.length ? Buffer.from(contentMD5).toString('base64') : null,
    incomplete: copyStatus !== 'success',
  };
}

/** Every call here is one that the three read-only roles allow. */
export class AzureBlobSource implements FileSource {
  readonly kind = 'files';
  readonly queue: EventQueue | undefined;
  readonly #container: ContainerClient;
  readonly #queueClient: QueueClient | undefined;
  readonly #folder: string;
  readonly #filter: NameFilter;

  constructor(connection: AzureConnection, selection: AzureSelection) {
    try {
      const { blobs, queues } = createClients(connection);
      this.#container = blobs.getContainerClient(connection.container);
      this.#queueClient = selection.queue === undefined ? undefined : queues.getQueueClient(selection.queue);
    } catch (error) {
      throw new UsageError(`The Azure source cannot be used: ${messageOf(error)}`);
    }
    this.#folder = selection.folder;
    this.#filter = nameFilter(selection);
    const scope = { account: accountOf(connection), container: connection.container, filter: this.#filter };
    this.queue = this.#queueClient && eventQueue(this.#queueClient, selection.visibilityTimeout, scope);
  }

  async now(signal: AbortSignal): Promise<number> {
    const { date } = await callAzure(ROLES.blobs, signal, (options) => this.#container.getProperties(options));
    return Number(date);
  }

  list(marker: string | null, signal: AbortSignal): Promise<ListingPage> {
    return callAzure(ROLES.blobs, signal, async (options) => {
      const pages = this.#container
        .listBlobsFlat({ prefix: this.#folder, includeMetadata: true, includeCopy: true, ...options })
        .byPage({ continuationToken: marker ?? undefined, maxPageSize: PAGE_SIZE });
      const { segment, continuationToken, date } = (await pages.next()).value;
      // With a hierarchical namespace, each directory is listed as an empty blob.
      const files = (segment.blobItems as BlobItem[])
        .filter(({ name, metadata }) => !this.#filter(name) && metadata?.hdi_isfolder !== 'true')
        .map(({ name, properties }) => storedFile(name, properties));
      return { files, next: continuationToken || null, now: Number(date) };
    });
  }

  inspect(name: string, signal: AbortSignal): Promise<StoredFile | undefined> {
    return callAzure(ROLES.blobs, signal, async (options) => {
      try {
        return storedFile(name, await this.#container.getBlobClient(name).getProperties(options));
      } catch (error) {
        if (codeOf(error) === 'BlobNotFound') return undefined;
        throw error;
      }
    });
  }

  read(file: FileVersion, offset: number, length: number, signal: AbortSignal): Promise<Uint8Array | undefined> {
    return callAzure(ROLES.blobs, signal, async ({ abortSignal }) => {
      try {
        const pinned = { conditions: { ifMatch: `"${file.etag}"` }, maxRetryRequests: 0, abortSignal };
        const reply = await this.#container.getBlobClient(file.name).download(offset, length, pinned);
        const body = addAbortSignal(abortSignal, reply.readableStreamBody as Readable);
        // Filled as it arrives, so that the pieces are garbage at once.
        const bytes = Buffer.allocUnsafeSlow(length);
        let size = 0;
        for await (const piece of body) size += piece.copy(bytes, size);
        return bytes.subarray(0, size);
      } catch (error) {
        if (statusOf(error) === 412 || codeOf(error) === 'BlobNotFound') return undefined;
        throw error;
      }
    });
  }

  check(signal: AbortSignal): Promise<Finding[]> {
    const client = this.#queueClient;
    const container = probe('container', async () => {
      await this.now(signal);
      return `${this.#container.containerName} can be read`;
    });
    if (!client) return Promise.all([container]);
    const queue = probe('queue', async () => {
      return `${client.name} can be read; messages in it: ${await this.queue?.depth(signal)}`;
    });
    const messages = probe('messages', async () => {
      await proveProcessorRole(client, signal);
      return 'can be received and deleted';
    });
    return Promise.all([container, queue, messages]);
  }
}
