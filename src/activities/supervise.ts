import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { Fault, messageOf, UsageError } from '../fault.ts';

const HEARTBEAT_EVERY_MS = 1000;

export interface Supervisor {
  /** Aborted when the activity is cancelled or timed out, or the worker is stopping. */
  readonly cancelled: AbortSignal;
  /** Sets what each heartbeat reports. */
  watch(look: () => unknown): void;
}

function toFailure(error: unknown): ApplicationFailure {
  if (error instanceof Fault)
    return ApplicationFailure.create({ type: error.code, message: error.message, nonRetryable: error.kind === 'fail' });
  if (error instanceof UsageError) return ApplicationFailure.nonRetryable(error.message, 'config');
  return ApplicationFailure.retryable(messageOf(error), 'unexpected');
}

/** Runs an activity's work with heartbeats, and translates its errors for Temporal. */
export async function supervise<T>(stopping: AbortSignal, work: (supervisor: Supervisor) => Promise<T>): Promise<T> {
  const context = Context.current();
  const cancelled = AbortSignal.any([context.cancellationSignal, stopping]);
  // Until there is news, a retry repeats what the attempt before it had reached.
  let look = (): unknown => context.info.heartbeatDetails;
  const timer = setInterval(() => context.heartbeat(look()), HEARTBEAT_EVERY_MS);
  try {
    return await work({
      cancelled,
      watch(next: () => unknown): void {
        look = next;
      },
    });
  } catch (error) {
    if (stopping.aborted) {
      throw ApplicationFailure.create({
        type: 'worker_stopping',
        message: 'The worker is stopping.',
        category: 'BENIGN',
        nextRetryDelay: 100,
      });
    }
    throw cancelled.aborted ? context.cancellationSignal.reason : toFailure(error);
  } finally {
    clearInterval(timer);
  }
}
