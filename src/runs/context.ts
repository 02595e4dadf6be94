import type { Logger } from 'pino';
import type { Comparer } from '../changes/comparer.ts';
import type { Sync } from '../config/sync.ts';
import { DESTINATIONS } from '../destinations/connectors.ts';
import type { Destination } from '../destinations/destination.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { SOURCES, type Source } from '../sources/connectors.ts';

/** A sync with both its ends connected. */
export interface Connected<S extends Source = Source> {
  readonly sync: Sync;
  readonly source: S;
  readonly destination: Destination<unknown>;
  readonly comparer: Comparer | undefined;
}

export interface SyncContext<S extends Source = Source> extends Connected<S> {
  readonly ledger: Ledger;
  readonly log: Logger;
}

export function connectSource({ source, selection }: Sync): Promise<Source> {
  return SOURCES[source.type].connect(source.connection(), selection, source.folder);
}

/** Sends nothing yet. Throws a UsageError if a secret is not set. */
export async function connectSync(sync: Sync): Promise<Connected> {
  const { type, connection } = sync.destination;
  return {
    sync,
    source: await connectSource(sync),
    destination: await DESTINATIONS[type].connect(connection(), sync.target),
    comparer: await DESTINATIONS[type].comparer?.(connection(), sync.target),
  };
}

export async function withConnected<T>(sync: Sync, use: (connected: Connected) => Promise<T>): Promise<T> {
  const connected = await connectSync(sync);
  try {
    return await use(connected);
  } finally {
    await connected.destination.close();
  }
}
