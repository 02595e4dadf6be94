import { Fault, UsageError } from '../fault.ts';
import type { RunReport } from '../runs/report.ts';
import { knownVersion } from '../runs/versions.ts';
import type { AzureSelection } from '../sources/azure-blob/config.ts';
import { bareEtag, nameFilter } from '../sources/azure-blob/names.ts';
import { sleep } from '../waiting.ts';
import { activeRecord, type WaitOptions, waitForRuns } from './follow.ts';
import type { Session } from './session.ts';

export interface Upload {
  /** The blob's whole name, with its folder. */
  readonly name: string;
  /** As the upload returned it. Without it, an earlier upload's run could be taken for this one's. */
  readonly etag: string | undefined;
}

const LOOK_EVERY_MS = 200;

/** Waits until an event or a listing has found the upload, and its run has ended or is held. */
export async function waitForFile(
  session: Session,
  name: string,
  upload: Upload,
  options: WaitOptions = {},
): Promise<RunReport> {
  const { sync, ledger } = await session.begun(name);
  if (!upload.etag) throw new UsageError("The upload's ETag is needed, to tell it from other versions of the file.");
  const ignored =
    sync.source.type === 'azure-blob' ? nameFilter(sync.selection as AzureSelection)(upload.name) : 'no_files';
  if (ignored) throw new UsageError(`${name} would never load ${upload.name} (${ignored}).`);
  const version = { name: upload.name, etag: bareEtag(upload.etag), modifiedAt: 0 };
  for (; ; await sleep(LOOK_EVERY_MS, options.signal)) {
    options.signal?.throwIfAborted();
    const known = await knownVersion(ledger, name, version);
    if (known && !known.runId)
      throw new Fault('fail', 'no_run', `${upload.name} needs no run: it is unchanged, or older than the sync.`);
    const [run] = known?.runId ? await waitForRuns(session, name, [known.runId], options) : [];
    if (run) return run;
    await activeRecord(ledger, name);
  }
}
