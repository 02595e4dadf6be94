import { connectSource } from '../runs/context.ts';
import { backfillFiles } from './backfill-files.ts';
import { backfillQuery } from './backfill-query.ts';
import type { Consent } from './consent.ts';
import type { Session } from './session.ts';

export interface BackfillOptions extends Consent {
  /** Files or rows changed at or after this time. */
  readonly since?: Date;
  /** Those changed before this time. */
  readonly until?: Date;
  /** Those that have been loaded, too. */
  readonly reload?: boolean;
  /** Only count. */
  readonly dryRun?: boolean;
}

export interface Backfill {
  readonly files: readonly { readonly name: string; readonly size: number }[];
  /** For a table, which has no files. */
  readonly rows?: number;
  /** Empty in a dry run. */
  readonly runs: readonly string[];
}

export async function backfill(session: Session, name: string, options: BackfillOptions = {}): Promise<Backfill> {
  const sync = session.sync(name);
  const ledger = options.dryRun ? await session.ledger() : (await session.begun(name)).ledger;
  const source = await connectSource(sync);
  return source.kind === 'files'
    ? backfillFiles(ledger, sync, source, options)
    : backfillQuery(ledger, sync, source, options);
}
