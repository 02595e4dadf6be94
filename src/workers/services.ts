import type { Logger } from 'pino';
import type { Config } from '../config/config.ts';
import { Pacer } from '../deliver/pacer.ts';
import { Fault, type FaultKind, messageOf } from '../fault.ts';
import { type Ledger, openLedger } from '../ledger/ledger.ts';
import { Metrics } from '../monitoring/metrics.ts';
import { Notifier } from '../notify/notifier.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import { PreparePool } from '../prepare/pool.ts';
import type { Machinery } from '../runs/attempt.ts';
import { requireConcealments } from '../runs/concealment.ts';
import { connectSync, type SyncContext } from '../runs/context.ts';
import { Poller } from '../runs/poller.ts';

interface SyncServices {
  readonly context: SyncContext;
  readonly poller: Poller;
}

/** All that one worker's activities use. */
export interface Services extends Machinery {
  readonly config: Config;
  readonly ledger: Ledger;
  readonly log: Logger;
  readonly notifier: Notifier;
  /** Throws a Fault of the given kind if this worker's config has no such sync. */
  sync(name: string, ifUnknown?: FaultKind): SyncServices;
  close(): Promise<void>;
}

/** Every secret is asked for now, so that a missing one stops the worker at once and not at its first file. */
export async function openServices(config: Config, log: Logger): Promise<Services> {
  for (const sync of config.syncs.values()) fieldsPlanOf(sync, false);
  const connected = await Promise.all([...config.syncs.values()].map(connectSync));
  const notifier = new Notifier(config);
  const ledger = await openLedger(config.ledger(), { create: true });
  for (const sync of config.syncs.values()) {
    await requireConcealments(ledger, sync).catch((error: unknown) => log.warn({ sync: sync.name }, messageOf(error)));
  }
  const pool = new PreparePool((error) => log.error({ err: error }, 'A thread that prepares rows has crashed'));
  const syncs = new Map(
    connected.map((ends): [string, SyncServices] => {
      const context = { ...ends, ledger, log: log.child({ sync: ends.sync.name }) };
      return [ends.sync.name, { context, poller: new Poller(context) }];
    }),
  );
  return {
    config,
    ledger,
    log,
    notifier,
    pool,
    metrics: config.monitoring && new Metrics([...syncs.values()].map(({ context }) => context)),
    pacer: new Pacer(ledger.budgets),
    rememberedSpaces: new Set(connected.flatMap(({ comparer }) => (comparer?.changesOnly ? comparer.space : []))),
    sync(name: string, ifUnknown: FaultKind = 'wait'): SyncServices {
      const found = syncs.get(name);
      if (found) return found;
      throw new Fault(
        ifUnknown,
        'unknown_sync',
        `A worker's config has no sync named ${name}. Correct the name, or restart every worker with the new config.`,
      );
    },
    async close(): Promise<void> {
      await Promise.all([pool.close(), ...connected.map(({ destination }) => destination.close())]);
      await ledger.close();
    },
  };
}
