import { placeOf } from '../config/config.ts';
import type { Sync } from '../config/sync.ts';
import { Fault } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import { type Place, rivalry } from '../sources/place.ts';
import type { Connected } from './context.ts';

/** What a sync's workflow remembers of its ledger. */
export interface LedgerMark {
  readonly ledger: string;
  readonly revision: number;
}

/** What a sync's history is a history of. */
interface Binding extends Place {
  readonly destination: string;
}

export function bindingOf({ sync, destination }: Connected): Binding {
  return { ...placeOf(sync), destination: destination.identity };
}

function routeOf({ container, folder, destination }: Binding): string {
  return `${container}/${folder} to ${destination}`;
}

function choices(name: string): string {
  return `Run \`headgate start ${name} --adopt\` to go on from this ledger's history, or \`--fresh\` to erase it and begin anew.`;
}

export function requireLedger(ledger: Ledger, id: string, name: string): void {
  if (ledger.id === id) return;
  throw new Fault(
    'wait',
    'wrong_ledger',
    `The ledger here is not the one that ${name} began with, so files could be sent twice. Workers on several hosts must share one PostgreSQL ledger. If the first ledger is lost: ${choices(name)}`,
  );
}

function ledgerRestored(name: string): Fault {
  return new Fault(
    'wait',
    'ledger_restored',
    `The ledger has lost part of the history of ${name}, as it does when an older backup is restored. Files loaded since then would be sent again, unless \`since\` is set past them. ${choices(name)}`,
  );
}

/** The sync's record, which is missing only if it has not begun. Throws if the ledger is not the one marked. */
export async function recordOf(
  ledger: Ledger,
  name: string,
  mark: LedgerMark | undefined,
): Promise<SyncRecord | undefined> {
  if (mark) requireLedger(ledger, mark.ledger, name);
  const record = await ledger.syncs.get(name);
  if (mark && (!record || record.revision < mark.revision)) throw ledgerRestored(name);
  return record;
}

/** Another queue is no change: the history is of files, not of events. */
export function requireBinding(record: SyncRecord, binding: Binding): void {
  const [was, is] = [routeOf(record), routeOf(binding)];
  if (was === is) return;
  throw new Fault(
    'wait',
    'sync_changed',
    `The history of ${record.name} is of loading ${was}, but the config here says ${is}. Files already loaded would not reach a new destination. Restore the config, or restart every worker with the new one. Then: ${choices(record.name)}`,
  );
}

/** Finds a sync that is in the ledger but not in the config, and reads the same files: most likely this one's old name. */
export async function refuseNamesake(
  ledger: Ledger,
  connected: Connected,
  configured: ReadonlyMap<string, Sync>,
  { ignoreStopped = false } = {},
): Promise<void> {
  const { name } = connected.sync;
  const binding = bindingOf(connected);
  for (const other of await ledger.syncs.all()) {
    const isTwin = routeOf(other) === routeOf(binding) && `both load ${routeOf(other)}.`;
    const reason = !configured.has(other.name) && (rivalry(binding, other) ?? isTwin);
    if (!reason || (ignoreStopped && other.state === 'stopped')) continue;
    throw new Fault(
      'fail',
      'sync_renamed',
      `${name} clashes with ${other.name}, which is in the ledger but not in the config: ${reason} If it was renamed, run \`headgate start ${name} --adopt ${other.name}\`. To begin anew, run \`headgate stop ${other.name}\` and then \`headgate start ${name} --fresh\`.`,
    );
  }
}

/**
 * How far the source's clock is ahead of this host's, from a reading in whole seconds. It is 0 if the two may agree,
 * and otherwise the least that it can be, so that no file from after the start counts as older.
 */
export function clockLead(sourceNow: number, sentAt: number, answeredAt: number): number {
  return sourceNow <= answeredAt && sentAt < sourceNow + 1000 ? 0 : sourceNow - answeredAt;
}

/** Records that the sync began at `askedAt`, a time by this host's clock, as a time by the source's. */
export async function begin(ledger: Ledger, connected: Connected, askedAt: number, signal: AbortSignal): Promise<void> {
  const sentAt = Date.now();
  const sourceNow = await connected.source.now(signal);
  const beganAt = Math.min(askedAt, sentAt) + clockLead(sourceNow, sentAt, Date.now());
  const { name, since, schedule } = connected.sync;
  const takesFrom = since ?? (schedule ? 0 : beganAt);
  await ledger.syncs.begin({ name, state: 'stopped', beganAt, takesFrom, ...bindingOf(connected) });
}

/** The source's times have one-second steps, and a file whose age is in doubt loads. No record: it has not begun. */
export function isOlderThanSync(
  modifiedAt: number,
  { since, schedule }: Sync,
  record: SyncRecord | undefined,
): boolean {
  const takesFrom = since ?? record?.takesFrom ?? (schedule ? 0 : Number.POSITIVE_INFINITY);
  return modifiedAt < Math.floor(takesFrom / 1000) * 1000;
}
