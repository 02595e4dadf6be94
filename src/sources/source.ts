import type { Finding } from '../finding.ts';

export interface FileVersion {
  readonly name: string;
  /** Without quotes. It changes with the content, but also with the metadata. */
  readonly etag: string;
  /** Epoch milliseconds, by the source's clock. */
  readonly modifiedAt: number;
}

export interface StoredFile extends FileVersion {
  readonly size: number;
  readonly md5: string | null;
  /** A copy into it has not completed. */
  readonly incomplete: boolean;
}

export interface ListingPage {
  /** The sync's data files only. May be empty while `next` is set. */
  readonly files: readonly StoredFile[];
  readonly next: string | null;
  /** The source's clock. */
  readonly now: number;
}

export type IgnoreReason =
  'other_event' | 'other_container' | 'other_folder' | 'other_pattern' | 'placeholder' | 'marker' | 'older_than_sync';

export interface Receipt {
  readonly id: string;
  readonly receipt: string;
}

export interface QueueMessage extends Receipt {
  /** `undefined` when the message is no event at all. */
  readonly events: readonly (FileVersion | IgnoreReason)[] | undefined;
}

export interface EventQueue {
  /** Hides the messages for the sync's visibility timeout. An empty answer does not prove an empty queue. */
  receive(signal: AbortSignal): Promise<QueueMessage[]>;
  /** About how many messages it holds, hidden ones included. */
  depth(signal: AbortSignal): Promise<number | undefined>;
  /** A stale receipt is no error: the message comes back, and is deleted then. */
  delete(message: Receipt, signal: AbortSignal): Promise<void>;
}

/** One sync's folder. Every method but `check` throws a Fault. */
export interface FileSource {
  readonly kind: 'files';
  /** A scheduled sync has none. */
  readonly queue: EventQueue | undefined;
  now(signal: AbortSignal): Promise<number>;
  list(marker: string | null, signal: AbortSignal): Promise<ListingPage>;
  /** `undefined` when there is no such file. */
  inspect(name: string, signal: AbortSignal): Promise<StoredFile | undefined>;
  /** `undefined` when the file no longer has this ETag. */
  read(file: FileVersion, offset: number, length: number, signal: AbortSignal): Promise<Uint8Array | undefined>;
  /** Tests credentials and permissions. Changes nothing. */
  check(signal: AbortSignal): Promise<Finding[]>;
}

export async function* allPages(source: FileSource, signal: AbortSignal): AsyncGenerator<ListingPage> {
  let marker: string | null = null;
  do {
    const page: ListingPage = await source.list(marker, signal);
    yield page;
    marker = page.next;
  } while (marker !== null);
}
