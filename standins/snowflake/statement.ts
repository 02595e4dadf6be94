import { randomUUID } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import type { Result } from './engine.ts';
import { malformed, Refusal } from './refusal.ts';
import type { Submission } from './submission.ts';

export interface Reply {
  readonly status: number;
  /** A Buffer is gzipped JSON. */
  readonly body?: object | Buffer;
}

export function replyOf({ status, code, message, sqlState }: Refusal, statementHandle?: string): Reply {
  return { status, body: { code, message, sqlState, statementHandle } };
}

export function unknownHandle(handle: string): Refusal {
  return new Refusal(422, '000709', `Statement ${handle} not found`, '02000');
}

/** One statement, from its submission until its result expires. */
export class Statement {
  readonly handle = randomUUID();
  readonly requestId: string | null;
  readonly user: string;
  readonly submission: Submission;
  /** The partitions that were fetched by number, in order. */
  readonly fetched: number[] = [];
  readonly settled: Promise<void>;
  cancelled = false;
  readonly #createdOn = Date.now();
  #outcome: Result | Refusal | undefined;
  #pollsLeft: number;

  constructor(origin: Pick<Statement, 'requestId' | 'user' | 'submission'>, polls: number, run: () => Promise<Result>) {
    this.requestId = origin.requestId;
    this.user = origin.user;
    this.submission = origin.submission;
    this.#pollsLeft = polls;
    this.settled = run()
      .catch((refusal: Refusal) => refusal)
      .then((outcome) => {
        this.#outcome ??= outcome;
      });
  }

  get #links(): object {
    return { statementHandle: this.handle, statementStatusUrl: `/api/v2/statements/${this.handle}` };
  }

  accepted(): Reply {
    return { status: 202, body: { code: '333334', message: 'Asynchronous execution in progress.', ...this.#links } };
  }

  async poll(partition: string | null): Promise<Reply> {
    if (this.#pollsLeft-- > 0) return this.#hasTimedOut() ? { status: 408 } : this.accepted();
    // A short wait keeps quick statements from costing a client's whole polling interval.
    await Promise.race([this.settled, new Promise((resolve) => setTimeout(resolve, 200).unref())]);
    const outcome = this.#outcome;
    if (!outcome) return this.accepted();
    if (outcome instanceof Refusal) return replyOf(outcome, this.handle);
    const index = Number(partition);
    const gzipped = outcome.partitions[index]?.gzipped;
    if (!gzipped) throw malformed(`there is no partition ${partition}`);
    if (partition !== null) this.fetched.push(index);
    if (index > 0) return { status: 200, body: gzipped };
    return { status: 200, body: { ...this.#describe(outcome), ...JSON.parse(gunzipSync(gzipped).toString()) } };
  }

  cancel(): Reply {
    const refusal = new Refusal(422, '000604', 'SQL execution canceled', '57014');
    this.cancelled = true;
    this.#end(refusal);
    return { ...replyOf(refusal, this.handle), status: 200 };
  }

  expire(): void {
    this.#end(unknownHandle(this.handle));
  }

  #end(refusal: Refusal): void {
    this.#outcome = refusal;
    this.#pollsLeft = 0;
  }

  #hasTimedOut(): boolean {
    return Date.now() - this.#createdOn > (this.submission.timeout || 604_800) * 1000;
  }

  #describe({ rowType, partitions }: Result): object {
    const partitionInfo = partitions.map(({ rowCount, uncompressedSize }) => ({ rowCount, uncompressedSize }));
    const numRows = partitions.reduce((sum, { rowCount }) => sum + rowCount, 0);
    return {
      code: '090001',
      sqlState: '00000',
      message: 'Statement executed successfully.',
      createdOn: this.#createdOn,
      resultSetMetaData: { numRows, format: 'jsonv2', rowType, partitionInfo },
      ...this.#links,
    };
  }
}
