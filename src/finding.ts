import { messageOf } from './fault.ts';

/** One line of `headgate check`. */
export interface Finding {
  readonly subject: string;
  /** `note` is worth knowing, and does not fail the check. */
  readonly result: 'ok' | 'note' | 'failed';
  readonly message: string;
}

/** Runs a test that returns what it found, or throws why it failed. */
export async function probe(subject: string, test: () => Promise<string>): Promise<Finding> {
  try {
    return { subject, result: 'ok', message: await test() };
  } catch (error) {
    return { subject, result: 'failed', message: messageOf(error) };
  }
}
