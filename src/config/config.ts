import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { DESTINATIONS, type DestinationType } from '../destinations/connectors.ts';
import { UsageError } from '../fault.ts';
import { isPostgresUrl } from '../ledger/location.ts';
import { SOURCES, type SourceType } from '../sources/connectors.ts';
import { type Place, rivalry } from '../sources/place.ts';
import { interpolate } from './environment.ts';
import { ConfigReader, type Deferred, notOneOf } from './reader.ts';
import {
  apiSchema,
  destinationSchema,
  fileSchema,
  monitoringSchema,
  smtpSchema,
  type temporalSchema,
} from './schema.ts';
import { type DestinationEntry, readSync, type SourceEntry, type Sync } from './sync.ts';
import { readYaml } from './yaml.ts';

export type SmtpSettings = z.output<typeof smtpSchema>;

export interface Config {
  /** The folder of the config file. Relative paths start from it. */
  readonly folder: string;
  /** An absolute path, or a PostgreSQL URL. */
  readonly ledger: Deferred<string>;
  readonly keepRejects: number;
  readonly temporal: Deferred<z.output<typeof temporalSchema>>;
  readonly smtp: Deferred<SmtpSettings> | undefined;
  readonly monitoring: Deferred<z.output<typeof monitoringSchema>> | undefined;
  readonly api: Deferred<z.output<typeof apiSchema>> | undefined;
  readonly syncs: ReadonlyMap<string, Sync>;
}

type Mapping = Record<string, unknown>;

function readType<T extends string>(
  reader: ConfigReader,
  path: string[],
  entry: Mapping,
  types: Record<T, unknown>,
): T | undefined {
  return reader.read([...path, 'type'], entry.type, z.enum(Object.keys(types) as T[])) as T | undefined;
}

function readSource(reader: ConfigReader, folder: string, name: string, entry: Mapping): SourceEntry | undefined {
  const path = ['sources', name];
  const type = readType<SourceType>(reader, path, entry, SOURCES);
  if (!type) return undefined;
  const connection = reader.defer(path, reader.read(path, entry, SOURCES[type].connection));
  return { name, type, folder, connection, setting: (key) => reader.defer([...path, key], entry[key])() };
}

function readDestination(reader: ConfigReader, name: string, entry: Mapping): DestinationEntry | undefined {
  const path = ['destinations', name];
  const type = readType<DestinationType>(reader, path, entry, DESTINATIONS);
  if (!type) return undefined;
  const parts = reader.readShared(path, entry, {
    common: destinationSchema,
    connection: DESTINATIONS[type].connection,
  });
  const hashSalt = typeof entry.hashSalt === 'string' ? reader.defer([...path, 'hashSalt'], entry.hashSalt) : undefined;
  return { name, type, connection: reader.defer(path, parts?.connection), hashSalt };
}

export function placeOf({ source, selection }: Sync): Place {
  return SOURCES[source.type].place(source.connection(), selection);
}

function refuseRivals(reader: ConfigReader, syncs: readonly Sync[]): void {
  const placed = syncs.filter(({ source }) => reader.isSet(['sources', source.name]));
  placed.forEach((sync, index) => {
    for (const earlier of placed.slice(0, index)) {
      const reason = rivalry(placeOf(sync), placeOf(earlier));
      if (reason) reader.refuse(['syncs', sync.name, 'from'], `clashes with the sync ${earlier.name}: ${reason}`);
    }
  });
}

function mapValues<T>(entries: Record<string, Mapping>, read: (name: string, entry: Mapping) => T): Map<string, T> {
  return new Map(Object.entries(entries).map(([name, entry]) => [name, read(name, entry)]));
}

/** Throws a UsageError that lists every mistake. Secrets need to be set only where they are used. */
export function loadConfig(file = 'headgate.yaml'): Config {
  const folder = dirname(resolve(file));
  const { document, unset } = interpolate(readYaml(file), folder);
  const reader: ConfigReader = new ConfigReader(file, unset);
  reader.requireSet(['syncs'], (path) => path.slice(2).join('.') === 'notify.webhook');
  reader.requireSet(['keepRejects']);
  const top = reader.readEach([], document, fileSchema) as z.output<typeof fileSchema>;
  if (!top.sources || !top.destinations || !top.syncs) reader.throwIfMistaken();

  const optional = <T>(key: 'smtp' | 'monitoring' | 'api', schema: z.ZodType<T>): Deferred<T> | undefined =>
    top[key] && reader.defer([key], reader.read([key], top[key], schema));
  const smtp = optional('smtp', smtpSchema);
  const monitoring = optional('monitoring', monitoringSchema);
  const api = optional('api', apiSchema);
  const sources = mapValues(top.sources, (name, entry) => readSource(reader, folder, name, entry));
  const destinations = mapValues(top.destinations, (name, entry) => readDestination(reader, name, entry));
  const read = mapValues(top.syncs, (name, entry) => readSync(reader, name, entry, { sources, destinations }));
  reader.throwIfMistaken();

  const syncs = read as Map<string, Sync>;
  refuseRivals(reader, [...syncs.values()]);
  const ids = new Set<string>();
  for (const { name, notify, integrationId } of syncs.values()) {
    if (ids.has(integrationId)) reader.refuse(['syncs', name, 'integrationId'], "is another sync's too");
    ids.add(integrationId);
    if (notify.channels.includes('mail') && !smtp)
      reader.refuse(['syncs', name, 'notify', 'emails'], 'needs smtp at the top of the config');
  }
  reader.throwIfMistaken();

  return {
    folder,
    ledger: reader.defer(['ledger'], isPostgresUrl(top.ledger) ? top.ledger : resolve(folder, top.ledger)),
    keepRejects: top.keepRejects,
    temporal: reader.defer(['temporal'], top.temporal),
    smtp,
    monitoring,
    api,
    syncs,
  };
}

export function syncNamed(config: Config, name: string): Sync {
  const sync = config.syncs.get(name);
  if (!sync) throw new UsageError(notOneOf('sync', name, [...config.syncs.keys()]));
  return sync;
}
