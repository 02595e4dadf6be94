import { randomUUID } from 'node:crypto';
import type { Headgate, RunReport } from '../../src/index.ts';
import { findOnPath } from '../../src/workers/child-server.ts';
import { type HclCdp, startHclCdp } from '../../standins/hcl-cdp/index.ts';
import { freePort } from '../../standins/listen.ts';
import { startPostgres } from '../../standins/postgres.ts';
import { type Snowflake, startSnowflake } from '../../standins/snowflake/index.ts';
import { CONTAINER, openSandbox, type Sandbox } from '../sandbox.ts';
import { CANVAS, CATALOG, POSTGRES_SYNCS, SYNCS, type Syncs } from './syncs.ts';

const STEP_TIMEOUT_MS = 120_000;

/** A worker and all that its syncs talk to. */
export interface Demo {
  readonly sandbox: Sandbox;
  readonly headgate: Headgate;
  readonly cdp: HclCdp;
  readonly snowflake: Snowflake;
  /** Undefined where PostgreSQL is not installed. */
  readonly database: { readonly url: string; readonly hashSalt: string } | undefined;
  /** The syncs that read files. */
  readonly fileSyncs: readonly string[];
  readonly interrupted: AbortSignal;
  /** For one step of the tour: aborts on Ctrl-C, or when the step has taken too long. */
  deadline(): AbortSignal;
  /** Uploads bytes or a local file to the sync's folder, and waits for its run. */
  load(sync: string, name: string, bytesOrPath: Uint8Array | string, signal: AbortSignal): Promise<RunReport>;
}

export async function openDemo(cleanup: AsyncDisposableStack, interrupted: AbortSignal): Promise<Demo> {
  const kept = <T extends { close(): Promise<void> }>(part: T): T => {
    cleanup.defer(() => part.close());
    interrupted.throwIfAborted();
    return part;
  };
  const sandbox = await openSandbox(cleanup, { uiPort: await freePort() });
  sandbox.braze.addCatalog(CATALOG, { name: 'string', price: 'number' });
  sandbox.braze.canvases.set(CANVAS, 'active');
  const cdp = kept(await startHclCdp());
  const snowflake = kept(await startSnowflake());
  const database = findOnPath('initdb') ? { url: kept(await startPostgres()).url, hashSalt: randomUUID() } : undefined;

  const syncs: Syncs = { ...SYNCS, ...(database && POSTGRES_SYNCS) };
  const headgate = await sandbox.configure({
    sources: { warehouse: snowflake.connection },
    destinations: {
      cdp: { type: 'hcl-cdp', url: cdp.url, apiKey: cdp.apiKey, passKey: cdp.passKey },
      ...(database && { pg: { type: 'postgres', ...database } }),
    },
    syncs,
  });
  const fileSyncs = Object.keys(syncs).filter((name) => syncs[name]?.from.folder);
  for (const { from } of Object.values(syncs)) if (from.queue) await sandbox.azurite.queues.createQueue(from.queue);
  await sandbox.startWorker();
  interrupted.throwIfAborted();

  return {
    sandbox,
    headgate,
    cdp,
    snowflake,
    database,
    fileSyncs,
    interrupted,
    deadline: (): AbortSignal => AbortSignal.any([interrupted, AbortSignal.timeout(STEP_TIMEOUT_MS)]),
    async load(sync: string, file: string, bytesOrPath: Uint8Array | string, signal: AbortSignal): Promise<RunReport> {
      const { folder, queue } = syncs[sync]?.from ?? {};
      const { name, eTag } = await sandbox.grid.upload(CONTAINER, `${folder}${file}`, bytesOrPath, queue);
      // As `headgate run` does, to spare the wait for the schedule's next turn.
      if (!queue) await headgate.run(sync);
      return headgate.waitForFile(sync, { name, etag: eTag }, { signal });
    },
  };
}
