import type { Sync } from '../config/sync.ts';
import { rowsRead } from '../deliver/progress.ts';
import { Fault, UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RejectFilter, RejectKey } from '../ledger/rejects.ts';
import type { Run } from '../ledger/runs.ts';
import { storableCells } from '../prepare/conceal.ts';
import { fieldsPlanOf } from '../prepare/plan.ts';
import { replayNameOf } from '../runs/replay-reading.ts';
import { type Consent, oldestOf, requireConsent, risksOf } from './consent.ts';
import { mended, readSheet } from './reject-sheet.ts';
import type { Session } from './session.ts';

export interface ReplayOptions extends Consent, RejectFilter {
  /** A file that `rejects --csv` wrote, with mended cells. Only its rows are sent. */
  readonly from?: string;
}

export interface Replay {
  readonly runs: readonly string[];
  readonly rows: number;
  /** Rows that could not be split into cells, and have not been mended. They stay rejected. */
  readonly unsplit: number;
  /** Rows of the sheet that are no longer open rejects. */
  readonly closed: number;
}

/** A reject to send again. Without cells it cannot be. */
interface Candidate extends RejectKey {
  readonly code: string;
  readonly cells: string | null;
}

// Each replay run is stored in one transaction, which must stay short.
const MOST_ROWS = 20_000;
const MOST_CHARACTERS = 8_000_000;

/** In order of run and row, however the sheet has been sorted. `undefined` stands for a row that is not an open reject. */
async function fromSheet(ledger: Ledger, sync: Sync, path: string): Promise<(Candidate | undefined)[]> {
  const plan = fieldsPlanOf(sync, true);
  const found = new Map<string, Candidate | undefined>();
  for await (const line of readSheet(path)) {
    const { run, row } = line;
    if (found.has(`${run}/${row}`)) throw new UsageError(`${path} has row ${row} of run ${run} twice. Remove one.`);
    const reject = await ledger.rejects.get(line);
    // A value typed into a masked column is masked here, before it is stored.
    const cells = reject ? storableCells(mended(reject, line), plan) : null;
    const isUnsplit = reject?.cells === null && cells === '{}';
    found.set(`${run}/${row}`, reject && { run, row, code: reject.code, cells: isUnsplit ? null : cells });
  }
  // `sort` puts `undefined` last, and never compares it.
  return ([...found.values()] as Candidate[]).sort((a, b) => a.run.localeCompare(b.run) || a.row - b.row);
}

/** A failed replay that was read to its end, and whose rejects have all been replayed again, leaves nothing to retry. */
async function retireIfEmptied(ledger: Ledger, { id, progress }: Run, rows: number, successor: string): Promise<void> {
  if (rowsRead(progress) < rows || (await ledger.rejects.countByCode(id)).length > 0) return;
  const replayed = { code: 'replayed', message: `Its rows were replayed again, the last in run ${successor}.` };
  if (await ledger.runs.update(id, { status: 'superseded', error: replayed }, { statuses: ['failed'] }))
    await ledger.replays.remove(id);
}

async function queueReplay(ledger: Ledger, origin: Run, rows: readonly Candidate[]): Promise<string> {
  // In valid JSON a raw line break is only white space.
  const bytes = Buffer.from(rows.map(({ cells }) => `${cells?.replace(/[\r\n]/g, ' ')}\n`).join(''));
  const name = replayNameOf(origin);
  return ledger.changeHistory(origin.sync, async (tx) => {
    const [id] = (await tx.runs.queue(origin.sync, 'replay', [
      { name, etag: '', modifiedAt: origin.modifiedAt, size: bytes.length },
    ])) as [string];
    const earlier = await tx.replays.originOf(origin.id);
    const numbers = rows.map(({ row }) => earlier?.rows[row - 1] ?? row);
    await tx.replays.add(id, bytes, { run: earlier?.run ?? origin.id, rows: numbers });
    if ((await tx.rejects.markReplayed(rows, id)) === rows.length) {
      if (earlier) await retireIfEmptied(tx, origin, earlier.rows.length, id);
      return id;
    }
    throw new Fault(
      'fail',
      'replay_overlap',
      'Another retry or replay has just taken some of these rows. Run the command again for the rest.',
    );
  });
}

async function* inRuns(candidates: AsyncIterable<Candidate>): AsyncGenerator<Candidate[]> {
  let rows: Candidate[] = [];
  let characters = 0;
  for await (const candidate of candidates) {
    if (rows[0] && (rows[0].run !== candidate.run || rows.length === MOST_ROWS || characters > MOST_CHARACTERS)) {
      yield rows;
      rows = [];
      characters = 0;
    }
    rows.push(candidate);
    characters += candidate.cells?.length ?? 0;
  }
  if (rows.length > 0) yield rows;
}

/**
 * Sends the rejects of partial and failed runs again, as new runs. A row that is rejected again is listed under its replay.
 * The rejects of a dismissed run or a superseded file are never replayed. A superseded query keeps only those in doubt.
 */
export async function replay(session: Session, name: string, options: ReplayOptions = {}): Promise<Replay> {
  const { sync, ledger } = await session.begun(name);
  const origins = new Map(
    (await ledger.runs.find(name, { statuses: ['partial', 'failed', 'superseded'] }))
      .filter(({ status, origin }) => status !== 'superseded' || origin === 'query')
      .map((run) => [run.id, run]),
  );
  const sheet = options.from === undefined ? undefined : await fromSheet(ledger, sync, options.from);
  let left = { unsplit: 0, closed: 0 };

  async function* candidates(): AsyncGenerator<Candidate> {
    left = { unsplit: 0, closed: 0 };
    for await (const found of sheet ?? ledger.rejects.list(name, options)) {
      if (!found || !origins.has(found.run)) left.closed += sheet ? 1 : 0;
      else if (found.run !== (options.run ?? found.run) || found.code !== (options.code ?? found.code)) continue;
      else if (found.cells === null) left.unsplit += 1;
      else yield found;
    }
  }

  const late = { areOvertaken: false, codes: new Set<string>() };
  const affected = new Set<Run>();
  for await (const { run, row, code } of candidates()) {
    const origin = origins.get(run) as Run;
    affected.add(origin);
    late.areOvertaken ||= origin.progress.delivered > 0 && row < rowsRead(origin.progress);
    late.codes.add(code);
  }
  if (late.codes.size === 0) return { runs: [], rows: 0, ...left };
  await requireConsent(await risksOf(ledger, sync, { ...late, ...oldestOf([...affected]) }), options);
  const runs: string[] = [];
  let rows = 0;
  for await (const group of inRuns(candidates())) {
    runs.push(await queueReplay(ledger, origins.get((group[0] as Candidate).run) as Run, group));
    rows += group.length;
  }
  return { runs, rows, ...left };
}
