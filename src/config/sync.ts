import { hash } from 'node:crypto';
import { DESTINATIONS, type DestinationType } from '../destinations/connectors.ts';
import type { Traits } from '../destinations/destination.ts';
import type { Fields } from '../prepare/field-settings.ts';
import { SOURCES, type SourceType } from '../sources/connectors.ts';
import { type From, readFrom } from './from.ts';
import { type Notify, readNotify } from './notify.ts';
import { type ConfigReader, type Deferred, notOneOf } from './reader.ts';
import { type SyncSchedule, syncSchema, type Threshold, toSchema } from './schema.ts';

export interface SourceEntry {
  readonly name: string;
  readonly type: SourceType;
  /** Where relative paths in the connection start. */
  readonly folder: string;
  readonly connection: Deferred<unknown>;
  /** One of the connection's keys as it is written, which needs no other to be set. */
  setting(key: string): unknown;
}

export interface DestinationEntry {
  readonly name: string;
  readonly type: DestinationType;
  readonly connection: Deferred<unknown>;
  readonly hashSalt: Deferred<string> | undefined;
}

/** A sync's settings, with every default applied. Durations are milliseconds. */
export interface Sync extends From {
  readonly name: string;
  readonly source: SourceEntry;
  readonly schedule: SyncSchedule | undefined;
  readonly fields: Fields;
  readonly destination: DestinationEntry;
  /** The destination's own keys under `to`. */
  readonly target: unknown;
  readonly traits: Traits;
  readonly ordered: boolean;
  readonly maxFiles: number;
  readonly maxRejected: Threshold | undefined;
  readonly maxDeletes: number;
  readonly resendWindow: number;
  readonly onDoubt: 'resend' | 'reject';
  readonly notify: Notify;
  /** Its id in the CDI API. */
  readonly integrationId: string;
}

interface Entries {
  /** An entry that is there but wrong is `undefined`. */
  readonly sources: ReadonlyMap<string, SourceEntry | undefined>;
  readonly destinations: ReadonlyMap<string, DestinationEntry | undefined>;
}

const MAX_FILES = 8;
const RESEND_WINDOW = { harmless: 25_000, other: 5000 };

/** A version 8 UUID, which stays the same on every worker and with every ledger. */
function uuidOf(name: string): string {
  return hash('sha256', name).replace(/(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}

export function readSync(reader: ConfigReader, name: string, value: unknown, entries: Entries): Sync | undefined {
  const path = ['syncs', name];
  const { fields = new Map(), ...settings } = reader.readEach(path, value, syncSchema);
  if (!settings.from || !settings.to) return undefined;

  function lookUp<T>(side: string, what: string, known: ReadonlyMap<string, T>, wanted: string): T | undefined {
    if (!known.has(wanted)) reader.refuse([...path, side, what], notOneOf(what, wanted, [...known.keys()]));
    return known.get(wanted);
  }
  const source = lookUp('from', 'source', entries.sources, settings.from.source);
  const destination = lookUp('to', 'destination', entries.destinations, settings.to.destination);
  if (!source || !destination) return undefined;

  const connector = DESTINATIONS[destination.type];
  const isScheduled = Object(value).schedule !== undefined;
  const from = readFrom(reader, path, settings.from, SOURCES[source.type], isScheduled);
  const to = reader.readShared([...path, 'to'], settings.to, { common: toSchema, target: connector.target });
  if (!destination.hashSalt && fields.values().some(({ mask }) => mask)) {
    reader.refuse(['destinations', destination.name, 'hashSalt'], `is needed, because the sync ${name} masks a field`);
  }
  const notify = settings.notify && readNotify(reader, path, settings.notify);
  if (notify?.noFileFor !== undefined && SOURCES[source.type].kind !== 'files')
    reader.refuse([...path, 'notify', 'noFileFor'], 'applies only to a source of files');
  if (!from || !to || !notify) return undefined;

  const traits = connector.traits(to.target);
  if (traits.needsFiles && SOURCES[source.type].kind !== 'files')
    reader.refuse([...path, 'to', traits.needsFiles], 'applies only to a source of files');
  const ordered = settings.ordered ?? traits.orderMatters;
  return {
    ...from,
    name,
    source,
    schedule: settings.schedule,
    fields,
    destination,
    target: to.target,
    traits,
    ordered,
    maxFiles: ordered ? 1 : (to.common.maxFiles ?? traits.maxFiles ?? MAX_FILES),
    maxRejected: settings.maxRejected,
    maxDeletes: to.common.maxDeletes,
    resendWindow:
      to.common.resendWindow ??
      traits.resendWindow ??
      (traits.repeatIsHarmless ? RESEND_WINDOW.harmless : RESEND_WINDOW.other),
    onDoubt: to.common.onDoubt ?? (traits.contactsPeople ? 'reject' : 'resend'),
    notify,
    integrationId: settings.integrationId ?? uuidOf(name),
  };
}
