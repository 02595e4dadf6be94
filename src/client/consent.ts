import type { Sync } from '../config/sync.ts';
import { mayHaveArrived } from '../deliver/writer.ts';
import { UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Run } from '../ledger/runs.ts';

export interface Consent {
  /** Go ahead whatever the risks. */
  readonly yes?: boolean;
  /** Is asked when there are risks and `yes` is not set. Without it, such an operation is refused. */
  readonly confirm?: (risks: readonly string[]) => boolean | Promise<boolean>;
}

/** Rows that are about to be sent late, or again. */
interface Resend {
  /** The time of the oldest file that they come from. */
  readonly modifiedAt: number;
  /** That file's run, if it has one. */
  readonly run?: string;
  /** Whether later rows of their own file have been delivered. */
  readonly areOvertaken?: boolean;
  readonly codes?: ReadonlySet<string>;
  readonly wereDelivered?: boolean;
}

/** `runs` must not be empty. */
export function oldestOf(runs: readonly Run[]): Pick<Resend, 'modifiedAt' | 'run'> {
  const [{ modifiedAt, id }] = runs.toSorted((a, b) => a.modifiedAt - b.modifiedAt || a.id.localeCompare(b.id)) as [
    Run,
  ];
  return { modifiedAt, run: id };
}

export async function risksOf(ledger: Ledger, { name, traits }: Sync, rows: Resend): Promise<string[]> {
  const isOld =
    traits.orderMatters &&
    (rows.areOvertaken || (await ledger.runs.startedAnyNewerThan(name, rows.modifiedAt, rows.run)));
  return [
    isOld && 'Newer rows have been loaded since, and these could overwrite them.',
    rows.codes?.values().some(mayHaveArrived) &&
      'Some rows are in doubt: they may have arrived already, and would then arrive twice.',
    rows.wereDelivered && !traits.repeatIsHarmless && 'Rows that were delivered already would arrive twice.',
    traits.deletes && 'The rows can delete users or items, which cannot be undone.',
    traits.contactsPeople && 'The rows will message people, later than was meant.',
  ].filter((risk) => typeof risk === 'string');
}

export async function requireConsent(risks: readonly string[], { yes, confirm }: Consent): Promise<void> {
  if (risks.length === 0 || yes || (await confirm?.(risks))) return;
  throw new UsageError(
    confirm ? 'Nothing was sent.' : `${risks.join('\n')}\nNothing was sent. To go ahead, add --yes.`,
  );
}
