import type { Fault } from '../fault.ts';
import type { Feed } from '../prepare/prepared.ts';
import type { Pacer } from './pacer.ts';
import type { Checkpoint, Progress } from './progress.ts';
import type { Sieve } from './sieve.ts';
import type { Writer } from './writer.ts';

/** An attempt's right to send. */
export interface Permit {
  /** Start no more requests. Those in flight are heard out. */
  readonly halt: AbortSignal;
  /** Another attempt has taken over: drop the requests in flight too. */
  readonly lost: AbortSignal;
  /** Resolves while no other attempt can have taken over, or once halted. */
  held(): Promise<void>;
}

export interface DeliveryJob {
  readonly feed: Feed;
  readonly writer: Writer;
  readonly sieve: Sieve | undefined;
  readonly pacer: Pacer;
  readonly permit: Permit;
  /** Where the feed starts. */
  readonly progress: Progress;
  /** A crash leaves at most this many rows in doubt. */
  readonly resendWindow: number;
  readonly onDoubt: 'resend' | 'reject';
  /** Sending ends early once more rows than this are rejected. */
  readonly maxRejected: number;
  /** Calls never overlap. */
  save(checkpoint: Checkpoint): Promise<void>;
  /** Why the destination keeps the run waiting, or `undefined` when it does not. Called often. */
  report(fault: Fault | undefined, isUrgent?: boolean): void;
}
