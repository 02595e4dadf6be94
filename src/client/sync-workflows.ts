import {
  Client,
  Connection,
  isGrpcServiceError,
  NamespaceNotFoundError,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import type { Config } from '../config/config.ts';
import { Fault, UsageError } from '../fault.ts';
import {
  type SIGNALS,
  STATUS_QUERY,
  SYNC_WORKFLOW,
  type SyncInput,
  type SyncWorkflowStatus,
  syncWorkflowId,
} from '../workflows/contract.ts';
import { Schedules } from './schedules.ts';
import { hasSearchAttributes } from './search-attributes.ts';
import { type TemporalTarget, temporalTarget, temporalUnreachable } from './temporal-target.ts';

/** The latest workflow of a sync. */
type WorkflowView =
  | { readonly phase: 'none' }
  | { readonly phase: 'failed'; readonly reason: string }
  | { readonly phase: 'completed'; readonly status: SyncWorkflowStatus }
  /** No status if no worker answers. */
  | { readonly phase: 'running'; readonly status: SyncWorkflowStatus | undefined };

const CALL_MS = 10_000;
// Longer than it takes Temporal to give up on the worker that last had the workflow.
const QUERY_MS = 5000;

const GRPC_UNREACHABLE = new Set([4, 14]); // DEADLINE_EXCEEDED, UNAVAILABLE

/** The client's side of `syncWorkflow`. */
export class SyncWorkflows {
  readonly target: TemporalTarget;
  readonly #client: Client;

  constructor(config: Config) {
    this.target = temporalTarget(config);
    // Without its retries, the SDK says at once that the server is down.
    const connection = Connection.lazy({ ...this.target.options, connectTimeout: 2000, interceptors: [] });
    this.#client = new Client({ connection, namespace: this.target.namespace });
  }

  /** Does nothing if the workflow is running. */
  async start(input: SyncInput): Promise<void> {
    const options = {
      workflowId: syncWorkflowId(input.sync),
      taskQueue: this.target.taskQueue,
      args: [input],
      staticSummary: 'Finds what is new, and starts a workflow for each file or query',
    };
    await this.#call(() =>
      this.#client.workflow.start(SYNC_WORKFLOW, { ...options, workflowIdConflictPolicy: 'USE_EXISTING' }),
    );
  }

  /** Says whether there was a workflow to signal. */
  signal(sync: string, signal: keyof typeof SIGNALS): Promise<boolean> {
    return this.#ifRunning(sync, (handle) => handle.signal(signal));
  }

  terminate(sync: string, reason: string): Promise<boolean> {
    return this.#ifRunning(sync, (handle) => handle.terminate(reason));
  }

  async view(sync: string): Promise<WorkflowView> {
    const handle = this.#handle(sync);
    try {
      const { status } = await this.#call(() => handle.describe());
      if (status.name === 'COMPLETED' || status.name === 'FAILED') {
        return { phase: 'completed', status: await this.#call(() => handle.result()) };
      }
      if (status.name !== 'RUNNING' && status.name !== 'CONTINUED_AS_NEW') return { phase: 'none' };
      const answer = this.#client.withDeadline(Date.now() + QUERY_MS, () =>
        handle.query<SyncWorkflowStatus>(STATUS_QUERY),
      );
      return { phase: 'running', status: await answer.catch(() => undefined) };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return { phase: 'none' };
      if (error instanceof WorkflowFailedError)
        return { phase: 'failed', reason: error.cause?.message ?? error.message };
      throw error;
    }
  }

  withSchedules<T>(use: (schedules: Schedules) => Promise<T>): Promise<T> {
    return this.#call(() => use(new Schedules(this.#client, this.target.taskQueue)));
  }

  async verify(): Promise<void> {
    await this.#call(() => this.#client.workflowService.describeNamespace({ namespace: this.target.namespace }));
  }

  hasSearchAttributes(): Promise<boolean> {
    return this.#call(() => hasSearchAttributes(this.#client));
  }

  close(): Promise<void> {
    return this.#client.connection.close();
  }

  #handle(sync: string): WorkflowHandle {
    return this.#client.workflow.getHandle(syncWorkflowId(sync));
  }

  async #ifRunning(sync: string, act: (handle: WorkflowHandle) => Promise<unknown>): Promise<boolean> {
    try {
      await this.#call(() => act(this.#handle(sync)));
      return true;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  async #call<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await this.#client.withDeadline(Date.now() + CALL_MS, call);
    } catch (error) {
      if (error instanceof NamespaceNotFoundError)
        throw new UsageError(`Temporal has no namespace ${this.target.namespace}.`);
      const failure = [error, (error as Error).cause].find(isGrpcServiceError);
      if (!failure) throw error;
      if (GRPC_UNREACHABLE.has(failure.code)) throw temporalUnreachable(this.target);
      throw new Fault(
        'wait',
        'temporal_refused',
        `Temporal at ${this.target.options.address} refused: ${failure.details}`,
      );
    }
  }
}
