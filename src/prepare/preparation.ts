import { DESTINATIONS } from '../destinations/connectors.ts';
import type { Problem } from '../fault.ts';
import { DuplicateColumn } from '../formats/columns.ts';
import { type Chunk, type Input, type Position, type Row, START, type Transcript } from '../rows/input.ts';
import { columnKey } from '../rows/value.ts';
import { concealedFields, requireConcealed, storableCells } from './conceal.ts';
import { type Content, openContent } from './content.ts';
import { type Encoded, type Encoder, isProblem, type RowEncoder } from './encoder.ts';
import { withFields } from './fields.ts';
import type { PreparePlan } from './plan.ts';
import type { EncodedChunk, Reject, RowText } from './prepared.ts';

const SCAN_CHUNK_ROWS = 2500;

/** One input on its way to records. Runs, replays and `preview` all go through it. */
export class Preparation {
  readonly encoder: Encoder;
  readonly #input: Input;
  readonly #plan: PreparePlan;
  readonly #conceals: boolean;
  readonly #bound = new WeakMap<readonly string[], RowEncoder>();

  private constructor(input: Input, encoder: Encoder, plan: PreparePlan) {
    this.#input = input;
    this.encoder = encoder;
    this.#plan = plan;
    this.#conceals = concealedFields(plan).length > 0;
  }

  /** Throws a `fail` Fault if the file's format or its columns rule out loading it. */
  static async open(content: Content, plan: PreparePlan): Promise<Preparation> {
    const encoder = withFields(DESTINATIONS[plan.destination].encoder(plan.encoderPlan), plan);
    const expects = (column: string): boolean => plan.fields.has(columnKey(column)) || encoder.wants(column);
    const input = await openContent(content, expects).catch((error: unknown) => {
      // A first row that is no header lacks a needed column, and that refusal quotes none of it.
      if (error instanceof DuplicateColumn) encoder.checkHeader(error.header);
      throw error;
    });
    const preparation = new Preparation(input, encoder, plan);
    await requireConcealed(plan, input.header ? [input.header] : preparation.#shapes());
    if (input.header?.length) encoder.checkHeader(input.header);
    return preparation;
  }

  /** Reads the whole input, if the encoder asks for that. Throws a `fail` Fault if it is unsafe to load. */
  async countDeletes(): Promise<number> {
    const scan = this.encoder.scan?.(this.#input.header);
    if (!scan) return 0;
    let deletes = 0;
    for await (const { rows, broken } of this.read(START, SCAN_CHUNK_ROWS)) {
      for (const { raw } of broken) scan.checkBroken(raw);
      for (const row of rows) {
        const record = this.#encode(row);
        if (!isProblem(record) && scan.deletes(record)) deletes += 1;
      }
    }
    return deletes;
  }

  read(from: Position, chunkRows: number): AsyncIterable<Chunk> {
    return this.#input.chunks(from, { chunkRows, wants: (column) => this.encoder.wants(column) });
  }

  prepare(chunk: Chunk): EncodedChunk {
    const rows: number[] = [];
    const records: Encoded[] = [];
    const rejects = chunk.broken.map(({ number, problem, raw }) =>
      rejectOf(number, problem, { raw: this.#conceals ? '' : raw, cells: null }),
    );
    for (const row of chunk.rows) {
      const record = this.#encode(row);
      if (isProblem(record)) rejects.push(rejectOf(row.number, record, this.textOf(chunk.transcript, row)));
      else {
        rows.push(row.number);
        records.push(record);
      }
    }
    return { end: chunk.end, rows, records, rejects };
  }

  /** Where a field is masked or dropped, the input's own text would give it away. */
  textOf(transcript: Transcript, row: Row): RowText {
    const cells = storableCells(row, this.#plan);
    return { raw: this.#conceals ? cells : transcript.rawOf(row), cells };
  }

  #encode({ columns, cells }: Row): Encoded | Problem {
    let encode = this.#bound.get(columns);
    if (!encode) {
      encode = this.encoder.bind(columns);
      this.#bound.set(columns, encode);
    }
    return encode(cells);
  }

  async *#shapes(): AsyncGenerator<readonly string[]> {
    for await (const { rows } of this.#input.chunks(START, { chunkRows: SCAN_CHUNK_ROWS, wants: () => true })) {
      yield* new Set(rows.map(({ columns }) => columns));
    }
  }
}

function rejectOf(row: number, { code, message }: Problem, text: RowText): Reject {
  return { row, code, message, ...text };
}
