import { type Config, syncNamed } from '../config/config.ts';
import type { Sync } from '../config/sync.ts';
import { UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { SyncRecord } from '../ledger/syncs.ts';
import type { SyncWorkflows } from './sync-workflows.ts';

/** A client's connections. Each is loaded and opened at its first use, so a command pays only for what it needs. */
export class Session {
  readonly config: Config;
  #ledger: Ledger | undefined;
  #opening: Promise<Ledger> | undefined;
  #workflows: Promise<SyncWorkflows> | undefined;

  constructor(config: Config) {
    this.config = config;
  }

  sync(name: string): Sync {
    return syncNamed(this.config, name);
  }

  /** The named sync, or all of them. */
  syncs(name: string | undefined): Sync[] {
    return name === undefined ? [...this.config.syncs.values()] : [this.sync(name)];
  }

  /** Without `create`, a ledger that no worker has made yet reads as empty, and is looked for again next time. */
  async ledger({ create } = { create: false }): Promise<Ledger> {
    if (this.#ledger) return this.#ledger;
    this.#opening ??= import('../ledger/ledger.ts')
      .then(({ openLedger }) => openLedger(this.config.ledger(), { create }))
      .finally(() => {
        this.#opening = undefined;
      });
    const ledger = await this.#opening;
    if (ledger.isStored) this.#ledger = ledger;
    return ledger;
  }

  /** For operations on a sync's history. */
  async begun(name: string): Promise<{ sync: Sync; ledger: Ledger; record: SyncRecord }> {
    const sync = this.sync(name);
    const ledger = await this.ledger();
    const record = await ledger.syncs.get(name);
    if (!record) throw new UsageError(`${name} has not begun. Run \`headgate start ${name}\`, with a worker running.`);
    return { sync, ledger, record };
  }

  workflows(): Promise<SyncWorkflows> {
    this.#workflows ??= import('./sync-workflows.ts').then(({ SyncWorkflows }) => new SyncWorkflows(this.config));
    return this.#workflows;
  }

  async close(): Promise<void> {
    await Promise.all([this.#ledger?.close(), this.#workflows?.then((workflows) => workflows.close())]);
  }
}
