import { availableParallelism } from 'node:os';
import { extname } from 'node:path';
import { MessageChannel, Worker } from 'node:worker_threads';
import type { Table } from '../rows/table.ts';
import type { Content, FileContent } from './content.ts';
import { connect } from './rpc.ts';
import type { ContentServer, Outline, ThreadServer } from './thread.ts';

// One core is left to the main thread, which sends. It cannot keep more than a few threads busy.
const MOST_THREADS = Math.max(1, Math.min(availableParallelism() - 1, 4));
// Shared between the threads. V8's default would take 128 MB for each.
const YOUNG_MB = Math.ceil(96 / MOST_THREADS);
const THREAD_FILE = new URL(`./thread${extname(import.meta.filename)}`, import.meta.url);

function outlineOf(content: Content): Outline {
  if ('bytes' in content) return { name: content.name, format: content.format, size: content.bytes.size };
  return { header: content.header, types: content.types };
}

/** The thread asks only for what its outline tells it is there. Bytes are moved to it, so no reader may keep them. */
function serverOf(content: Content): ContentServer {
  return {
    async read(offset: number, length: number): Promise<Uint8Array> {
      const part = await (content as FileContent).bytes.read(offset, length);
      // A view would take its whole buffer to the thread with it.
      return part.byteLength === part.buffer.byteLength ? part : new Uint8Array(part);
    },
    rowsAfter: (position, count) => (content as Table).rowsAfter(position, count),
  };
}

/** Threads that prepare rows. Each takes turns between its files, chunk by chunk, so a huge one starves no other. */
export class PreparePool {
  readonly #filesOf = new Map<Worker, { count: number }>();
  readonly #onCrash: (error: unknown) => void;

  constructor(onCrash: (error: unknown) => void) {
    this.#onCrash = onCrash;
    // Started now, so that the first file does not wait for it.
    this.#spawn();
  }

  /** Gives content to a thread for as long as `use` runs. */
  async withContent<T>(content: Content, use: (thread: ThreadServer) => Promise<T>): Promise<T> {
    const [thread, files] = this.#leastBusy();
    const { port1: here, port2: there } = new MessageChannel();
    const call = connect<ContentServer, ThreadServer>(here, serverOf(content), {
      read: ({ buffer }) => [buffer as ArrayBuffer],
    });
    thread.postMessage({ port: there, outline: outlineOf(content) }, [there]);
    files.count += 1;
    try {
      return await use({
        survey: (plan) => call('survey', plan),
        open: (plan, from, chunkRows) => call('open', plan, from, chunkRows),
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
    const thread = new Worker(THREAD_FILE, { resourceLimits: { maxYoungGenerationSizeMb: YOUNG_MB } });
    const files = { count: 0 };
    thread.on('error', this.#onCrash).once('exit', () => this.#filesOf.delete(thread));
    this.#filesOf.set(thread, files);
    return [thread, files];
  }
}
