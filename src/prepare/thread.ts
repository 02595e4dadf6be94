import { type MessagePort, parentPort } from 'node:worker_threads';
import type { Bytes, Position } from '../rows/input.ts';
import { ChunkFeed } from './feed.ts';
import type { PreparePlan } from './plan.ts';
import { Preparation } from './preparation.ts';
import type { Feed } from './prepared.ts';
import { connect } from './rpc.ts';

export interface FileJob {
  readonly name: string;
  readonly size: number;
  readonly plan: PreparePlan;
  readonly from: Position;
  readonly chunkRows: number;
}

/** What a thread does for one file. `open` comes first. */
export interface FileServer extends Feed {
  open(job: FileJob): Promise<void>;
  countDeletes(): Promise<number>;
}

/** Credentials and connections stay on the main thread, so the bytes come from there. */
export type ByteServer = Pick<Bytes, 'read'>;

function serveFile(port: MessagePort): void {
  let preparation: Preparation;
  let feed: ChunkFeed;
  const call = connect<FileServer, ByteServer>(port, {
    async open({ name, size, plan, from, chunkRows }: FileJob): Promise<void> {
      preparation = await Preparation.open(
        { size, read: (offset, length) => call('read', offset, length) },
        name,
        plan,
      );
      feed = new ChunkFeed(preparation, from, chunkRows);
    },
    countDeletes: () => preparation.countDeletes(),
    next: (settledThrough) => feed.next(settledThrough),
    describe: (problems) => feed.describe(problems),
  });
  port.once('close', () => feed?.close().catch(() => {}));
}

parentPort?.on('message', serveFile);
