import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { stringify } from 'yaml';
import { Headgate, type RunReport } from '../src/index.ts';
import type { BlobVersion } from '../standins/azure/event-grid.ts';
import { type HeadgateProcess, startWorker } from '../standins/headgate-process.ts';
import type { Values } from './rows.ts';
import type { Measurement, Stage } from './stage.ts';

/** What a case changes in the config. Everything else has its default, but for `rateLimit: off`. */
export interface Setup {
  readonly sync: { from: Values; to: Values } & Values;
  readonly top?: Values;
  readonly sources?: Values;
  readonly destinations?: Values;
  readonly braze?: Values;
}

const TICKS_PER_SECOND = 100;
const ENDED = ['success', 'partial', 'failed', 'held'] as const;

function configOf(
  { temporal, azurite, receiver }: Stage,
  name: string,
  { sync, top, sources, destinations, braze }: Setup,
): Values {
  // The files are there before the sync, and each case says when they are announced.
  const events = !sync.schedule && { queue: name, since: '2020-01-01', listEvery: 'off' };
  return {
    temporal: { address: temporal.address, taskQueue: name },
    sources: {
      lake: { type: 'azure-blob', container: 'bench', connectionString: azurite.connectionString },
      ...sources,
    },
    destinations: {
      braze: { type: 'braze', url: receiver.url, apiKey: 'key', rateLimit: 'off', ...braze },
      cdp: { type: 'hcl-cdp', url: `${receiver.url}/v3/data`, apiKey: 'key', passKey: 'key' },
      ...destinations,
    },
    syncs: {
      [name]: { ...sync, from: { source: 'lake', ...events, ...sync.from }, to: { destination: 'braze', ...sync.to } },
    },
    ...top,
  };
}

/** The built product, with a new worker, a new ledger and one active sync. */
export class Product {
  readonly name: string;
  readonly folder: string;
  readonly client: Headgate;
  readonly #stage: Stage;
  readonly #worker: HeadgateProcess;
  #runsEnded = 0;

  private constructor(stage: Stage, name: string, folder: string, worker: HeadgateProcess) {
    [this.#stage, this.name, this.folder, this.#worker] = [stage, name, folder, worker];
    this.client = new Headgate({ config: join(folder, 'headgate.yaml') });
  }

  static async start(stage: Stage, setup: Setup): Promise<Product> {
    const folder = await mkdtemp(join(stage.folder, 'sync-'));
    const name = basename(folder).toLowerCase();
    await writeFile(join(folder, 'headgate.yaml'), stringify(configOf(stage, name, setup)));
    await stage.azurite.queues.createQueue(name);
    const env = { NODE_OPTIONS: process.env.WORKER_NODE_OPTIONS };
    const product = new Product(stage, name, folder, await startWorker({ cwd: folder, env }));
    await product.client.start(name);
    // An event can come at any moment between two polls.
    await setTimeout(1000 + Math.random() * 1000);
    return product;
  }

  /** From the first event to the end of the last run. */
  load(blobs: readonly BlobVersion[]): Promise<Measurement & { runs: RunReport[] }> {
    return this.measure(blobs.length, async () => {
      for (const blob of blobs) await this.#stage.grid.publish(this.name, blob);
    });
  }

  /** From `act` until so many more runs have ended. */
  async measure(count: number, act: () => Promise<unknown>): Promise<Measurement & { runs: RunReport[] }> {
    const [startedAt, before] = [Date.now(), await this.usage()];
    await act();
    const runs = await this.ended(count);
    const { cpuSeconds, peakMb } = await this.usage();
    const endedAt = Math.max(...runs.map(({ finishedAt }) => Date.parse(finishedAt ?? '')));
    return { seconds: (endedAt - startedAt) / 1000, cpuSeconds: cpuSeconds - before.cpuSeconds, peakMb, runs };
  }

  async ended(count: number): Promise<RunReport[]> {
    for (;;) {
      const runs = (await this.client.runs(this.name, { statuses: ENDED })).slice(this.#runsEnded);
      if (runs.length >= count) {
        this.#runsEnded += runs.length;
        return runs;
      }
      if (this.#worker.child.exitCode !== null) throw new Error(`The worker has ended:\n${this.#worker.stderr}`);
      await setTimeout(count > 100 ? 1000 : 200);
    }
  }

  /** The worker's, from Linux's /proc. */
  async usage(): Promise<{ cpuSeconds: number; peakMb: number }> {
    const read = (file: string): Promise<string> => readFile(`/proc/${this.#worker.child.pid}/${file}`, 'utf8');
    const [user, system] = (await read('stat')).replace(/.*\) /, '').split(' ').slice(11, 13).map(Number) as [
      number,
      number,
    ];
    return {
      cpuSeconds: (user + system) / TICKS_PER_SECOND,
      peakMb: Number(/VmHWM:\s*(\d+)/.exec(await read('status'))?.[1]) / 1024,
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.client.stop(this.name);
    await Promise.all([this.client.close(), this.#worker.end()]);
  }
}
