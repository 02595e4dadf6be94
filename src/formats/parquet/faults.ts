import { Fault } from '../../fault.ts';
import { refusal } from '../limits.ts';

export function corrupt(part: string): Fault {
  return refusal({
    code: 'corrupt_parquet',
    message: `The Parquet file is cut short or damaged: ${part} cannot be read. Export and upload it again.`,
  });
}

export function unsupported(what: string, remedy: string): Fault {
  return refusal({ code: 'unsupported_parquet', message: `${what}, which Headgate does not read. ${remedy}` });
}

/** Runs code that does no I/O, so that any error means bad bytes. The library's message could quote them. */
export function decoding<T>(part: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw error instanceof Fault ? error : corrupt(part);
  }
}
