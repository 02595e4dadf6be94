import type { RunReport } from '../../src/index.ts';
import type { FileCount, Tally } from './tally.ts';
import type { PlannedFile } from './workload.ts';

/** The defaults that the docs promise. They are not read from Headgate, which is what is being checked. */
const RESEND_WINDOW = { attributes: 25_000, events: 5000 };

export interface Verdict {
  readonly figures: Readonly<Record<string, number>>;
  /** Each promise that was broken. */
  readonly broken: readonly string[];
}

function brokenBy(file: PlannedFile, count: FileCount, runs: readonly RunReport[]): string[] {
  const { good, lost, unwanted, repeats, crashRepeats, crashes, outOfOrder, wrongFinal } = count;
  const [run] = runs;
  const status = good === file.rows ? 'success' : 'partial';
  const isRight = runs.length === 1 && run?.status === status && run.delivered === good && run.read === file.rows;
  return [
    lost > 0 && `${lost} rows were lost`,
    unwanted > 0 && `${unwanted} bad rows arrived`,
    repeats > (run?.resent ?? 0) && `${repeats} rows were repeated, and resent is ${run?.resent}`,
    crashRepeats > crashes * RESEND_WINDOW[file.sync] && `${crashes} crashes repeated ${crashRepeats} rows`,
    outOfOrder > 0 && `${outOfOrder} rows overtook an earlier row of their user`,
    wrongFinal > 0 && `${wrongFinal} users ended on a row that is not their last`,
    !isRight && `it needs one ${status} run with ${good} of ${file.rows} delivered, and has ${JSON.stringify(runs)}`,
  ].flatMap((text) => (text ? `${file.name}: ${text}` : []));
}

/** Holds the count at the destination against the promises, and against what Headgate reports. */
export function judge(files: readonly PlannedFile[], tally: Tally, runs: readonly RunReport[]): Verdict {
  const counted = files.map((file) => ({ file, count: tally.count(file) }));
  const total = (name: keyof FileCount): number => counted.reduce((sum, { count }) => sum + count[name], 0);
  const reported = (name: 'rejected' | 'resent'): number => runs.reduce((sum, run) => sum + run[name], 0);
  const runsOf = Map.groupBy(runs, ({ file }) => file);
  return {
    figures: {
      arrived: tally.arrived,
      rejected: reported('rejected'),
      lost: total('lost'),
      repeats: total('repeats'),
      repeatsAfterCrashes: total('crashRepeats'),
      resent: reported('resent'),
      outOfOrder: total('outOfOrder'),
      wrongFinalValues: total('wrongFinal'),
    },
    broken: counted.flatMap(({ file, count }) => brokenBy(file, count, runsOf.get(file.name) ?? [])),
  };
}
