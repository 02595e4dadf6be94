/** The part of a file's text that is being read. */
export class TextWindow {
  text = '';
  /** The text reaches the end of the file. */
  last = false;
  #failure: { error: unknown } | undefined;
  readonly #pieces: AsyncGenerator<string>;

  constructor(pieces: AsyncGenerator<string>) {
    this.#pieces = pieces;
  }

  /** Reads until `length` characters from `used` on are at hand, or no more can be had. Returns where `used` now is. */
  async slide(used: number, length: number): Promise<number> {
    if (this.text.length - used >= length || this.last || this.#failure) return used;
    const rest = this.text.slice(used);
    // A piece mostly ends where a row does, and is then used without a copy.
    const parts = rest === '' ? [] : [rest];
    try {
      for (let have = rest.length; have < length && !this.last; ) {
        const piece = await this.#pieces.next();
        if (piece.done) this.last = true;
        else {
          parts.push(piece.value);
          have += piece.value.length;
        }
      }
    } catch (error) {
      this.#failure = { error };
    }
    this.text = parts.join('');
    return 0;
  }

  /** An error is held back until the text before it is used up, so that no readable row is lost to it. */
  throwIfStuck(): void {
    if (this.#failure) throw this.#failure.error;
  }

  async close(): Promise<void> {
    await this.#pieces.return(undefined);
  }
}
