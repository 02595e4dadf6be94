import { randomUUID } from 'node:crypto';
import { stat } from 'node:fs/promises';
import type { BlobHTTPHeaders, Metadata } from '@azure/storage-blob';
import type { Azurite } from './azurite.ts';

const MIB = 1024 * 1024;
const BLOCKS = { maxSingleShotSize: 16 * MIB, blockSize: 8 * MIB, concurrency: 2 };
const DATA_LAKE_APIS = ['CreateFile', 'FlushWithClose', 'RenameFile', 'DeleteFile'];

export interface BlobVersion {
  readonly container: string;
  readonly name: string;
  readonly eTag: string;
  readonly contentLength: number;
  readonly contentType?: string;
}

interface EventOptions {
  readonly schema?: 'event-grid' | 'cloud-events';
  /** By default `Microsoft.Storage.BlobCreated`. */
  readonly eventType?: string;
  /** By default what a write of this size uses: `PutBlob` or `PutBlockList`. */
  readonly api?: string;
  /** By default Azurite's. */
  readonly account?: string;
  readonly time?: Date;
  /** Added to the event's `data`. An undefined value removes a key. */
  readonly data?: Readonly<Record<string, unknown>>;
}

interface PublishOptions extends EventOptions {
  readonly encoding?: 'base64' | 'plain';
  /** Wraps the event in an array. */
  readonly array?: boolean;
}

interface UploadOptions extends PublishOptions {
  readonly headers?: BlobHTTPHeaders;
  readonly metadata?: Metadata;
}

/** Azurite raises no events. This puts on a queue what an Event Grid subscription would. */
export class EventGrid {
  readonly #azurite: Azurite;
  #sequence = 0;

  constructor(azurite: Azurite) {
    this.#azurite = azurite;
  }

  /** Writes a blob from bytes or from a file's path, and publishes its event unless `queue` is undefined. */
  async upload(
    container: string,
    name: string,
    bytesOrPath: Uint8Array | string,
    queue?: string,
    options: UploadOptions = {},
  ): Promise<BlobVersion> {
    const client = this.#azurite.blobs.getContainerClient(container).getBlockBlobClient(name);
    const settings = { ...BLOCKS, blobHTTPHeaders: options.headers, metadata: options.metadata };
    const written = await (typeof bytesOrPath === 'string'
      ? client.uploadFile(bytesOrPath, settings)
      : client.uploadData(bytesOrPath, settings));
    const blob = {
      container,
      name,
      eTag: String(written.etag).replaceAll('"', ''),
      contentLength: typeof bytesOrPath === 'string' ? (await stat(bytesOrPath)).size : bytesOrPath.length,
      contentType: options.headers?.blobContentType,
    };
    if (queue) await this.publish(queue, blob, options);
    return blob;
  }

  async publish(queue: string, blob: BlobVersion, options: PublishOptions = {}): Promise<void> {
    const event = this.event(blob, options);
    const json = JSON.stringify(options.array ? [event] : event);
    const text = options.encoding === 'plain' ? json : Buffer.from(json).toString('base64');
    await this.#azurite.queues.getQueueClient(queue).sendMessage(text);
  }

  event(blob: BlobVersion, options: EventOptions = {}): Record<string, unknown> {
    const { account = this.#azurite.account, eventType = 'Microsoft.Storage.BlobCreated' } = options;
    const topic = `/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/headgate/providers/Microsoft.Storage/storageAccounts/${account}`;
    const time = (options.time ?? new Date()).toISOString().replace('Z', '0000Z');
    const shared = {
      id: randomUUID(),
      subject: `/blobServices/default/containers/${blob.container}/blobs/${blob.name}`,
      data: { ...this.#data(blob, account, options.api), ...options.data },
    };
    return options.schema === 'cloud-events'
      ? { ...shared, specversion: '1.0', source: topic, type: eventType, time }
      : { ...shared, topic, eventType, eventTime: time, dataVersion: '', metadataVersion: '1' };
  }

  #data(blob: BlobVersion, account: string, chosenApi: string | undefined): Record<string, unknown> {
    const api = chosenApi ?? (blob.contentLength > BLOCKS.maxSingleShotSize ? 'PutBlockList' : 'PutBlob');
    const host = `${account}.${DATA_LAKE_APIS.includes(api) ? 'dfs' : 'blob'}.core.windows.net`;
    return {
      api,
      clientRequestId: randomUUID(),
      requestId: randomUUID(),
      eTag: blob.eTag,
      contentType: blob.contentType ?? 'application/octet-stream',
      contentLength: blob.contentLength,
      blobType: 'BlockBlob',
      url: `https://${host}/${blob.container}/${blob.name}`,
      sequencer: (++this.#sequence).toString(16).padStart(48, '0'),
      storageDiagnostics: { batchId: randomUUID() },
    };
  }
}
