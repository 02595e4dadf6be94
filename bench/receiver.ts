import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import type { Expectation, Tally } from './receiver-server.ts';

/** A process that answers as Braze or HCL CDP would, and counts the rows. */
export class Receiver {
  readonly url: string;
  readonly #child: ChildProcess;

  private constructor(child: ChildProcess, port: number) {
    this.#child = child;
    this.url = `http://127.0.0.1:${port}`;
  }

  static async start(): Promise<Receiver> {
    const child = fork(new URL('./receiver-server.ts', import.meta.url));
    return new Receiver(child, (await once(child, 'message'))[0]);
  }

  async expect(expectation: Expectation): Promise<void> {
    await this.#ask(expectation);
  }

  tally(): Promise<Tally> {
    return this.#ask('tally');
  }

  /** A fast wrong run must fail. */
  async verify(rows: number): Promise<Tally> {
    const tally = await this.tally();
    const isRight =
      tally.distinct === rows && tally.repeats === 0 && tally.wrong === 0 && (rows === 0 || tally.checked > 0);
    if (!isRight) throw new Error(`${rows} rows were to arrive, but the count is ${JSON.stringify(tally)}`);
    return tally;
  }

  close(): void {
    this.#child.disconnect();
  }

  async #ask(message: Expectation | 'tally'): Promise<Tally> {
    this.#child.send(message);
    return (await once(this.#child, 'message'))[0];
  }
}
