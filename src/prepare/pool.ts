import { availableParallelism } from 'node:os';
import { extname } from 'node:path';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Bytes } from '../rows/input.ts';
import { connect } from './rpc.ts';
import type { ByteServer, FileJob, FileServer } from './thread.ts';

export type RemoteFile = Omit<FileServer, 'open'>;

// One core is left to the main thread, which sends. It cannot keep more than a few threads busy.
const MOST_THREADS = Math.max(1, Math.min(availableParallelism() - 1, 4));
const THREAD_FILE = new URL(`./thread${extname(import.meta.filename)}`, import.meta.url);

/** Threads that prepare rows. Each takes turns between its files, chunk by chunk, so a huge one starves no other. */
export class PreparePool {
  readonly #filesOf = new Map<Worker, { count: number }>();
  readonly #onCrash: (error: unknown) => void;

  constructor(onCrash: (error: unknown) => void) {
    this.#onCrash = onCrash;
    // Started now, so that the first file does not wait for it.
    this.#spawn();
  }

  /** Opens a file in a thread for as long as `use` runs. */
  async withFile<T>(bytes: Bytes, job: Omit<FileJob, 'size'>, use: (file: RemoteFile) => Promise<T>): Promise<T> {
    const [thread, files] = this.#leastBusy();
    const { port1: here, port2: there } = new MessageChannel();
    const call = connect<ByteServer, FileServer>(here, { read: (offset, length) => bytes.read(offset, length) });
    thread.postMessage(there, [there]);
    files.count += 1;
    try {
      await call('open', { ...job, size: bytes.size });
      return await use({
        countDeletes: () => call('countDeletes'),
        next: (settledThrough) => call('next', settledThrough),
        describe: (problems) => call('describe', problems),
      });
    } finally {
      files.count -= 1;
      here.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#filesOf.keys()].map((thread) => thread.terminate()));
  }

  #leastBusy(): [Worker, { count: number }] {
    const [least] = [...this.#filesOf].sort(([, a], [, b]) => a.count - b.count);
    return least && (least[1].count === 0 || this.#filesOf.size >= MOST_THREADS) ? least : this.#spawn();
  }

  #spawn(): [Worker, { count: number }] {
    const thread = new Worker(THREAD_FILE);
    const files = { count: 0 };
    thread.on('error', this.#onCrash).once('exit', () => this.#filesOf.delete(thread));
    this.#filesOf.set(thread, files);
    return [thread, files];
  }
}
