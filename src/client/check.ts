import type { Sync } from '../config/sync.ts';
import { type Finding, probe } from '../finding.ts';
import { printable } from '../printable.ts';
import { type Connected, withConnected } from '../runs/context.ts';
import { sameVersion } from '../runs/listing.ts';
import { notIncremental } from '../runs/query-reading.ts';
import { isOlderThanSync } from '../runs/registration.ts';
import type { QuerySource } from '../sources/query-source.ts';
import { allPages, type FileSource } from '../sources/source.ts';
import { preview } from './preview.ts';
import type { Session } from './session.ts';

export interface SyncFinding extends Finding {
  /** Null for what all syncs share. */
  readonly sync: string | null;
}

const TIME_LIMIT_MS = 60_000;
const MOST_LISTED = 20_000;
const MOST_NAMED = 20;
const FIRST_ROWS = 3;

async function checkIncrements(sync: Sync, source: QuerySource, signal: AbortSignal): Promise<Finding[]> {
  if (await source.isIncremental(signal)) return [];
  if (!sync.traits.repeatIsHarmless)
    return [{ subject: 'changes', result: 'failed', message: notIncremental().message }];
  const message =
    'there is no UPDATED_AT column, so each run reads every row. A row that is deleted goes unnoticed: deletes need a view that lists them';
  return [{ subject: 'changes', result: 'note', message }];
}

/** Tests both ends of a sync. */
export async function checkEnds({ sync, source, destination }: Connected): Promise<Finding[]> {
  const signal = AbortSignal.timeout(TIME_LIMIT_MS);
  const [ofSource, ofDestination] = await Promise.all([source.check(signal), destination.check(signal)]);
  if (source.kind === 'query' && ofSource.every(({ result }) => result !== 'failed'))
    ofSource.push(...(await checkIncrements(sync, source, signal)));
  return [...ofSource, ...ofDestination];
}

function naming(names: readonly string[]): string {
  const more = names.length > MOST_NAMED ? [`and ${names.length - MOST_NAMED} more`] : [];
  return [...names.slice(0, MOST_NAMED).map(printable), ...more].map((name) => `\n${name}`).join('');
}

async function listFiles(session: Session, sync: Sync, source: FileSource): Promise<Finding[]> {
  const ledger = await session.ledger();
  const record = await ledger.syncs.get(sync.name);
  const older: string[] = [];
  const fresh: string[] = [];
  let count = 0;
  for await (const { files } of allPages(source, AbortSignal.timeout(TIME_LIMIT_MS))) {
    const known = await ledger.versions.of(
      sync.name,
      files.map(({ name }) => name),
    );
    for (const file of files) {
      const same = sameVersion(file, known.get(file.name));
      if (same && same.sighting !== 'older') continue;
      (isOlderThanSync((same ?? file).modifiedAt, sync, record) ? older : fresh).push(file.name);
    }
    count += files.length;
    if (count >= MOST_LISTED) break;
  }
  const toLoad = fresh.length > 0 ? `; still to load:${naming(fresh)}` : '';
  const findings: Finding[] = [
    {
      subject: 'files',
      result: 'ok',
      message: `${count}${count >= MOST_LISTED ? ' or more' : ''} in the folder${toLoad}`,
    },
  ];
  if (older.length === 0) return findings;
  const message = `${older.length} older than the sync, and not loaded unless you run \`headgate backfill ${sync.name}\`:${naming(older)}`;
  return [...findings, { subject: 'files', result: 'note', message }];
}

/** As they would be sent, so that masked and dropped fields are not shown. */
async function firstRows(session: Session, { name }: Sync): Promise<string> {
  const shown: string[] = [];
  for await (const row of preview(session, name)) {
    if (
      shown.push('unchanged' in row ? 'unchanged' : 'record' in row ? row.record : `rejected: ${row.error.message}`) ===
      FIRST_ROWS
    )
      break;
  }
  return shown.length > 0 ? `the first ones:${naming(shown)}` : 'there are none yet';
}

function checkSync(session: Session, sync: Sync, hasLedger: boolean): Promise<Finding[]> {
  return withConnected(sync, async (connected) => {
    const findings = await checkEnds(connected);
    const canList = hasLedger && findings.some(({ subject, result }) => subject === 'container' && result === 'ok');
    const { source } = connected;
    if (canList && source.kind === 'files') findings.push(...(await listFiles(session, sync, source)));
    if (source.kind === 'query' && findings.every(({ result }) => result !== 'failed'))
      findings.push(await probe('rows', () => firstRows(session, sync)));
    if (sync.notify.channels.length === 0)
      findings.push({
        subject: 'mail',
        result: 'note',
        message: 'notify has no emails and no webhook, so no one is told of failures',
      });
    return findings;
  });
}

async function checkTemporal(session: Session): Promise<Finding> {
  const workflows = await session.workflows();
  const finding = await probe('temporal', async () => {
    await workflows.verify();
    if (session.config.temporal().searchAttributes && !(await workflows.hasSearchAttributes()))
      throw new Error((await import('./search-attributes.ts')).UNREGISTERED);
    return `${workflows.target.options.address} answers`;
  });
  // `headgate up` starts the local server, so it need not be running yet.
  return finding.result === 'failed' && !workflows.target.isConfigured ? { ...finding, result: 'note' } : finding;
}

function checkShared(session: Session): Promise<Finding[]> {
  const smtp = session.config.smtp?.();
  const checks = [
    probe('ledger', async () =>
      (await session.ledger()).isStored ? 'can be read' : 'will be made by the first worker',
    ),
    checkTemporal(session),
    smtp &&
      probe('mail', async () => {
        const { Mailer } = await import('../notify/mailer.ts');
        await new Mailer(smtp).verify();
        return `${new URL(smtp.url).host} answers`;
      }),
  ];
  return Promise.all(checks.filter((finding) => finding !== undefined));
}

export async function check(session: Session, name?: string): Promise<SyncFinding[]> {
  const syncs = session.syncs(name);
  const shared = await checkShared(session);
  const hasLedger = shared.some(({ subject, result }) => subject === 'ledger' && result === 'ok');
  const own = await Promise.all(
    syncs.map(async (sync) =>
      (await checkSync(session, sync, hasLedger)).map((finding) => ({ sync: sync.name, ...finding })),
    ),
  );
  return [...shared.map((finding) => ({ sync: null, ...finding })), ...own.flat()];
}
