import type { Chunk, Position, Row } from '../rows/input.ts';
import type { Preparation } from './preparation.ts';
import type { Feed, PreparedChunk, Reject, RowProblem } from './prepared.ts';

/** Keeps each chunk until it is settled, so that a row's text is worked out only if the row is refused. */
export class ChunkFeed implements Feed {
  readonly #preparation: Preparation;
  readonly #prepared: AsyncGenerator<PreparedChunk, undefined>;
  #unsettled: Chunk[] = [];

  constructor(preparation: Preparation, from: Position, chunkRows: number) {
    this.#preparation = preparation;
    this.#prepared = this.#prepareAll(from, chunkRows);
  }

  async next(settledThrough: number): Promise<PreparedChunk | undefined> {
    this.#unsettled = this.#unsettled.filter(({ end }) => end.row > settledThrough);
    return (await this.#prepared.next()).value;
  }

  async describe(problems: readonly RowProblem[]): Promise<Reject[]> {
    return problems.map((problem) => {
      const chunk = this.#unsettled.find(({ end }) => end.row >= problem.row) as Chunk;
      const row = chunk.rows.find(({ number }) => number === problem.row) as Row;
      return { ...problem, ...this.#preparation.textOf(chunk, row) };
    });
  }

  async close(): Promise<void> {
    await this.#prepared.return(undefined);
  }

  async *#prepareAll(from: Position, chunkRows: number): AsyncGenerator<PreparedChunk, undefined> {
    for await (const chunk of this.#preparation.read(from, chunkRows)) {
      this.#unsettled.push(chunk);
      yield this.#preparation.prepare(chunk);
    }
  }
}
