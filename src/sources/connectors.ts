import type { z } from 'zod';
import { azureConnection, azurePlace, azureSelection } from './azure-blob/config.ts';
import type { Place } from './place.ts';
import type { QuerySource } from './query-source.ts';
import {
  type SnowflakeConnection,
  type SnowflakeSelection,
  snowflakeConnection,
  snowflakePlace,
  snowflakeSelection,
} from './snowflake/config.ts';
import type { FileSource } from './source.ts';

export type Source = FileSource | QuerySource;

/** A kind of source. Loading it must stay cheap: `connect` imports the network code. */
export interface SourceConnector<Connection = unknown, Selection = unknown> {
  /** Its keys under `sources.NAME`. */
  readonly connection: z.ZodObject & z.ZodType<Connection>;
  /** Its keys under a sync's `from`, other than those that every source has. */
  readonly selection: z.ZodObject & z.ZodType<Selection>;
  readonly kind: Source['kind'];
  /** Whether the sync is told of new data by events, and so needs no schedule. */
  hasEvents(selection: Selection): boolean;
  place(connection: Connection, selection: Selection): Place;
  /** `folder` is where relative paths start. */
  connect(connection: Connection, selection: Selection, folder: string): Promise<Source>;
}

const azureBlob: SourceConnector<z.output<typeof azureConnection>, z.output<typeof azureSelection>> = {
  connection: azureConnection,
  selection: azureSelection,
  kind: 'files',
  hasEvents: ({ queue }) => queue !== undefined,
  place: azurePlace,
  async connect(connection, selection): Promise<FileSource> {
    const { AzureBlobSource } = await import('./azure-blob/source.ts');
    return new AzureBlobSource(connection, selection);
  },
};

const snowflake: SourceConnector<SnowflakeConnection, SnowflakeSelection> = {
  connection: snowflakeConnection,
  selection: snowflakeSelection,
  kind: 'query',
  hasEvents: () => false,
  place: snowflakePlace,
  async connect(connection, selection, folder): Promise<QuerySource> {
    const { SnowflakeSource } = await import('./snowflake/source.ts');
    return new SnowflakeSource(connection, selection, folder);
  },
};

const CONNECTORS = { 'azure-blob': azureBlob, snowflake };

export type SourceType = keyof typeof CONNECTORS;

export const SOURCES: Readonly<Record<SourceType, SourceConnector>> = CONNECTORS;
