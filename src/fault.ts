/** A stable code for scripts, and a message that names the cause and the fix. */
export interface Problem {
  readonly code: string;
  readonly message: string;
}

/** A Problem as a pair, to be spread into a Fault. */
export type Diagnosis = readonly [code: string, message: string];

/** `fail` ends the run, because trying again cannot help. `wait` passes, by itself or once someone mends it. */
export type FaultKind = 'fail' | 'wait';

/** Its message reaches Temporal's history, logs and email, so it never holds a cell's value or a secret. */
export class Fault extends Error implements Problem {
  readonly kind: FaultKind;
  readonly code: string;

  constructor(kind: FaultKind, code: string, message: string) {
    super(message);
    this.name = 'Fault';
    this.kind = kind;
    this.code = code;
  }
}

/** The config or the command is wrong. The CLI exits with status 2. */
export class UsageError extends Error {
  override name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A connection that fails on several addresses throws an error with a code and no message. */
export function causeOf(error: unknown): string | undefined {
  return messageOf(error) || (error as NodeJS.ErrnoException).code;
}
