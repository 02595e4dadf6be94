/** Notices a user or item that is in two unanswered requests at once. */
export class InFlight {
  overlaps = 0;
  readonly #requests = new Map<string, number>();

  /** Returns the function to call once the request is over. */
  enter(subjects: string[]): () => void {
    const distinct = new Set(subjects);
    for (const subject of distinct) {
      const others = this.#requests.get(subject) ?? 0;
      if (others > 0) this.overlaps++;
      this.#requests.set(subject, others + 1);
    }
    return () => {
      for (const subject of distinct) {
        const others = (this.#requests.get(subject) ?? 1) - 1;
        if (others > 0) this.#requests.set(subject, others);
        else this.#requests.delete(subject);
      }
    };
  }
}
