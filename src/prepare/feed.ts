import type { Position, Transcript } from '../rows/input.ts';
import { Packer } from './packer.ts';
import type { Preparation } from './preparation.ts';
import type { Feed, PreparedChunk, Reject, RowProblem } from './prepared.ts';

interface Unsettled {
  readonly lastRow: number;
  readonly transcript: Transcript;
}

/** Keeps each chunk's transcript until it is settled, so that a row's text is worked out only if the row is refused. */
export class ChunkFeed implements Feed {
  readonly #preparation: Preparation;
  readonly #prepared: AsyncGenerator<PreparedChunk, undefined>;
  #unsettled: Unsettled[] = [];

  constructor(preparation: Preparation, from: Position, chunkRows: number) {
    this.#preparation = preparation;
    this.#prepared = this.#prepareAll(from, chunkRows);
  }

  async next(settledThrough: number): Promise<PreparedChunk | undefined> {
    this.#unsettled = this.#unsettled.filter(({ lastRow }) => lastRow > settledThrough);
    return (await this.#prepared.next()).value;
  }

  async describe(problems: readonly RowProblem[]): Promise<Reject[]> {
    return problems.map((problem) => {
      const { transcript } = this.#unsettled.find(({ lastRow }) => lastRow >= problem.row) as Unsettled;
      return { ...problem, ...this.#preparation.textOf(transcript, transcript.rowAt(problem.row)) };
    });
  }

  async close(): Promise<void> {
    await this.#prepared.return(undefined);
  }

  async *#prepareAll(from: Position, chunkRows: number): AsyncGenerator<PreparedChunk, undefined> {
    let packer = new Packer(from);
    const take = (): PreparedChunk => {
      const chunk = packer.pack();
      packer = new Packer(chunk.end);
      return chunk;
    };
    try {
      for await (const chunk of this.#preparation.read(from, chunkRows)) {
        this.#unsettled.push({ lastRow: chunk.end.row, transcript: chunk.transcript });
        const count = chunk.rows.length + chunk.broken.length;
        if (packer.rowCount + count > chunkRows) yield take();
        packer.add(this.#preparation.prepare(chunk), chunk.transcript.size);
        // Rows should not wait for a chunk that is unlikely to fit.
        if (packer.rowCount + count > chunkRows || packer.isFull) yield take();
      }
    } catch (error) {
      if (packer.rowCount > 0) yield take();
      throw error;
    }
    if (packer.rowCount > 0) yield take();
  }
}
