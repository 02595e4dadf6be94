/** An error reply of the SQL API. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: string;
  readonly sqlState: string | undefined;

  constructor(status: number, code: string, message: string, sqlState?: string) {
    super(message);
    this.status = status;
    this.code = code;
    this.sqlState = sqlState;
  }
}

export function compileError(code: string, message: string, sqlState = '42000'): Refusal {
  return new Refusal(422, code, `SQL compilation error:\n${message}`, sqlState);
}

export function malformed(message: string): Refusal {
  return new Refusal(400, '390142', `Incoming request does not contain a valid payload: ${message}`);
}
