import { hash } from 'node:crypto';
import type { Sync } from '../config/sync.ts';
import { Fault } from '../fault.ts';
import { type Concealments, DROP } from '../ledger/concealments.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { concealedFields } from '../prepare/conceal.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import { columnKey } from '../rows/value.ts';

function concealmentsOf(sync: Sync): Concealments {
  const plan = fieldsPlanOf(sync, false);
  // Long enough to tell two salts apart, and too short to confirm a guess at one.
  const mask = `mask ${hash('sha256', plan.hashSalt).slice(0, 6)}`;
  return new Map(concealedFields(plan).map(({ name, drop }) => [columnKey(name), drop ? DROP : mask]));
}

/** Makes this config's masks and drops binding on every worker. Returns the binding ones that it lacks. */
export async function shareConcealments(ledger: Ledger, sync: Sync): Promise<string[]> {
  const own = concealmentsOf(sync);
  let binding = await ledger.concealments.of(sync.name);
  if (own.entries().some(([field, rule]) => binding.get(field) !== rule)) {
    await ledger.concealments.add(sync.name, own);
    binding = await ledger.concealments.of(sync.name);
  }
  return [...binding].filter(([field, rule]) => ![rule, DROP].includes(own.get(field) ?? '')).map(([field]) => field);
}

/** Throws if this config would send what another has masked or dropped. */
export async function requireConcealments(ledger: Ledger, sync: Sync): Promise<void> {
  const lacking = await shareConcealments(ledger, sync);
  if (lacking.length === 0) return;
  throw new Fault(
    'wait',
    'concealment_lost',
    `${sync.name} has masked or dropped ${lacking.join(', ')}, but the config here does not, or has another hashSalt. Nothing is sent under it. Restart every worker with the right config. If the change is meant, then run \`headgate start ${sync.name} --adopt\`.`,
  );
}

/** A person has said that this config is the right one. */
export function adoptConcealments(ledger: Ledger, sync: Sync): Promise<void> {
  return ledger.transaction(async (tx) => {
    await tx.concealments.clear(sync.name);
    await tx.concealments.add(sync.name, concealmentsOf(sync));
  });
}

/** What a sync's hashes depend on, without the salt itself. */
export function concealmentRules(sync: Sync): string[] {
  return [...new Set(concealmentsOf(sync).values())].sort();
}
