import { printable } from '../printable.ts';

const FLUSH_AT = 65_536;

/** Stdout, buffered. With `json` it carries JSON Lines and nothing else. */
export class Output {
  readonly json: boolean;
  #buffer = '';

  constructor(json: boolean) {
    this.json = json;
  }

  async write(text: string): Promise<void> {
    this.#buffer += text;
    if (this.#buffer.length >= FLUSH_AT) await this.flush();
  }

  /** Prints one result, as data or as text. */
  async result(data: unknown, text: string): Promise<void> {
    await this.write(`${this.json ? JSON.stringify(data) : text}\n`);
  }

  /** Prints results as data, or as text that is made from all of them. */
  async results<T>(items: readonly T[], text: (items: readonly T[]) => string): Promise<void> {
    if (!this.json) return this.write(`${text(items)}\n`);
    for (const item of items) await this.result(item, '');
  }

  /** A remark that is not part of the result. */
  async note(text: string): Promise<void> {
    await this.flush();
    await new Promise((resolve) => process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`, resolve));
  }

  async flush(): Promise<void> {
    const text = this.#buffer;
    this.#buffer = '';
    if (text !== '') await new Promise((resolve) => process.stdout.write(text, resolve));
  }
}

type Cell = string | number;

/** Aligns columns; numbers go to the right. */
export function table(rows: readonly (readonly Cell[])[]): string {
  const texts = rows.map((row) =>
    row.map((cell) => (typeof cell === 'number' ? cell.toLocaleString('en-US') : printable(cell))),
  );
  const widths = (texts[0] ?? []).map((_, column) =>
    texts.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const pad = (text: string, column: number): string =>
    typeof rows.at(-1)?.[column] === 'number' ? text.padStart(widths[column] ?? 0) : text.padEnd(widths[column] ?? 0);
  return texts.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}
