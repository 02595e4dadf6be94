import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type LocalTemporal, startLocalTemporal } from '../src/workers/local-temporal.ts';
import type { BlobVersion } from '../standins/azure/event-grid.ts';
import { type Azurite, EventGrid, startAzurite } from '../standins/azure/index.ts';
import { freePort } from '../standins/listen.ts';
import { type Postgres, startPostgres } from '../standins/postgres.ts';
import { type Format, writeRows } from './files.ts';
import { Receiver } from './receiver.ts';
import type { DataSet } from './rows.ts';

export interface Measurement {
  readonly seconds: number;
  readonly cpuSeconds?: number;
  readonly peakMb?: number;
}

export interface Uploaded {
  readonly folder: string;
  readonly blobs: readonly BlobVersion[];
  /** The last file, on disk. */
  readonly path: string;
}

export const run = promisify(execFile);

/** The servers of one case. */
export class Stage {
  readonly grid: EventGrid;
  readonly folder: string;
  readonly temporal: LocalTemporal;
  readonly azurite: Azurite;
  readonly receiver: Receiver;
  #postgres: Promise<Postgres> | undefined;
  #uploads = 0;

  private constructor(folder: string, temporal: LocalTemporal, azurite: Azurite, receiver: Receiver) {
    [this.folder, this.temporal, this.azurite, this.receiver] = [folder, temporal, azurite, receiver];
    this.grid = new EventGrid(azurite);
  }

  static async open(): Promise<Stage> {
    const folder = await mkdtemp(join(tmpdir(), 'headgate-bench-'));
    const servers = await Promise.all([
      startLocalTemporal({ dbFile: join(folder, 'temporal.db'), port: await freePort() }),
      startAzurite({ dir: join(folder, 'azurite') }),
      Receiver.start(),
    ]);
    await servers[1].blobs.createContainer('bench');
    return new Stage(folder, ...servers);
  }

  async createDatabase(): Promise<string> {
    this.#postgres ??= startPostgres();
    return (await this.#postgres).createDatabase();
  }

  /** Into a folder of its own, cut into so many files. No event is published yet. */
  async upload(data: DataSet, format: Format, parts = 1): Promise<Uploaded> {
    const folder = `data-${++this.#uploads}/`;
    const path = join(this.folder, `upload-${this.#uploads}.${format}`);
    const blobs: BlobVersion[] = [];
    for (let part = 0; part < parts; part++) {
      const [first, last] = [part, part + 1].map((index) => Math.floor((data.rows * index) / parts)) as [
        number,
        number,
      ];
      await writeRows(path, data, format, first + 1, last);
      blobs.push(await this.grid.upload('bench', `${folder}part-${part}.${format}`, path));
    }
    return { folder, blobs, path };
  }

  /** Runs one of the baselines in `plain/`, which times itself once it has started. */
  async plain(script: string, job: object): Promise<Measurement> {
    const file = join(import.meta.dirname, 'plain', script);
    return JSON.parse((await run(process.execPath, [file, JSON.stringify(job)], { cwd: this.folder })).stdout);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.receiver.close();
    await Promise.all([this.temporal.close(), this.azurite.close(), (await this.#postgres)?.close()]);
    await rm(this.folder, { recursive: true });
  }
}
