/** One line of `headgate check`. */
export interface Finding {
  readonly subject: string;
  /** `note` is worth knowing, and does not fail the check. */
  readonly result: 'ok' | 'note' | 'failed';
  readonly message: string;
}
