import { type MessagePort, parentPort } from 'node:worker_threads';
import type { Survey } from '../rows/column-type.ts';
import type { Bytes, Position } from '../rows/input.ts';
import type { Table } from '../rows/table.ts';
import type { FieldsPlan } from './conceal.ts';
import { type Content, type FileContent, openContent } from './content.ts';
import { ChunkFeed } from './feed.ts';
import type { PreparePlan } from './plan.ts';
import { Preparation } from './preparation.ts';
import type { Feed } from './prepared.ts';
import { type Call, connect } from './rpc.ts';
import { survey } from './survey.ts';

/** Content without its reading function, which cannot cross to a thread. */
export type Outline = (Omit<FileContent, 'bytes'> & { readonly size: number }) | Omit<Table, 'rowsAfter'>;

/** Credentials and connections stay on the main thread, so the content comes from there. */
export type ContentServer = Pick<Bytes, 'read'> & Pick<Table, 'rowsAfter'>;

/** What a thread does with one content. `open` comes before all that follows it here. */
export interface ThreadServer extends Feed {
  survey(plan: FieldsPlan): Promise<Survey>;
  open(plan: PreparePlan, from: Position, chunkRows: number): Promise<void>;
  countDeletes(): Promise<number>;
}

function serve({ port, outline }: { port: MessagePort; outline: Outline }): void {
  let preparation: Preparation;
  let feed: ChunkFeed;
  const content: Content =
    'size' in outline
      ? { ...outline, bytes: { size: outline.size, read: (offset, length) => call('read', offset, length) } }
      : { ...outline, rowsAfter: (position, count) => call('rowsAfter', position, count) };
  const server: ThreadServer = {
    survey: async (plan) => survey(await openContent(content, () => true), plan),
    async open(plan: PreparePlan, from: Position, chunkRows: number): Promise<void> {
      preparation = await Preparation.open(content, plan);
      feed = new ChunkFeed(preparation, from, chunkRows);
    },
    countDeletes: () => preparation.countDeletes(),
    next: (settledThrough) => feed.next(settledThrough),
    describe: (problems) => feed.describe(problems),
  };
  const call: Call<ContentServer> = connect(port, server, {
    next: (chunk) => (chunk ? [chunk.bodies.bytes.buffer] : []),
  });
  port.once('close', () => feed?.close().catch(() => {}));
}

// Only an error's message leaves this thread, and a stack for each broken payload is costly.
Error.stackTraceLimit = 0;
parentPort?.on('message', serve);
