import type { Sync } from '../config/sync.ts';
import { Fault, UsageError } from '../fault.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RejectKey } from '../ledger/rejects.ts';
import type { Consent } from './consent.ts';
import type { Session } from './session.ts';
import { User, type UserColumns } from './user.ts';

export interface ForgetOptions extends Consent, UserColumns {}

/** How much was erased. */
export interface Forgotten {
  readonly rejects: number;
  /** Rows that were stored for a replay. */
  readonly replayRows: number;
  /** Replies kept for `tracking`. */
  readonly replies: number;
  /** Users whose attributes `changesOnly` remembered. */
  readonly memories: number;
}

/** As long as the line was, so that every position in the replay stays true. It is rejected when it is read. */
function blanked(line: string): string {
  return '0'.padEnd(Buffer.byteLength(line));
}

async function forgetReplayRows(ledger: Ledger, sync: Sync, user: User): Promise<number> {
  let count = 0;
  for (const { id, origin } of await ledger.runs.find(sync.name, {
    statuses: ['queued', 'held', 'running', 'failed'],
  })) {
    if (origin !== 'replay') continue;
    await ledger.changeHistory(sync.name, async (tx) => {
      const stored = await tx.replays.open(id);
      const lines = Buffer.from(await stored.read(0, stored.size))
        .toString()
        .split('\n');
      const kept = lines.map((line) =>
        line.startsWith('{') && user.owns({ raw: line, cells: line }) ? blanked(line) : line,
      );
      const erased = kept.filter((line, index) => line !== lines[index]).length;
      if (erased === 0) return;
      if ((await tx.runs.get(id))?.status === 'running') {
        const message = `Run ${id} is replaying rows of this user now. Run \`headgate pause ${sync.name}\` or let it end, and then this command again.`;
        throw new Fault('wait', 'replay_running', message);
      }
      await tx.replays.rewrite(id, Buffer.from(kept.join('\n')));
      count += erased;
    });
  }
  return count;
}

async function forgetRejects(ledger: Ledger, sync: Sync, user: User): Promise<number> {
  const keys: RejectKey[] = [];
  for await (const reject of ledger.rejects.list(sync.name, { withReplayed: true }, user.clues))
    if (user.owns(reject)) keys.push({ run: reject.run, row: reject.row });
  await ledger.transaction((tx) => tx.rejects.erase(keys));
  return keys.length;
}

/** Erases from the ledger all that it holds of a user, in every sync of the config. Runs keep their counts. */
export async function forget(
  session: Session,
  ids: readonly string[],
  { yes, confirm, column }: ForgetOptions = {},
): Promise<Forgotten> {
  const users = session
    .syncs(undefined)
    .flatMap((sync) => ids.map((id) => ({ sync, user: new User(sync, id, { column }) })));
  const ledger = await session.ledger();
  if (!ledger.isStored) throw new UsageError('There is no ledger here. Run this where the workers keep theirs.');
  const risk = "The user's rejected rows will be erased for good, and can then be neither replayed nor retried.";
  if (!yes && !(await confirm?.([risk])))
    throw new UsageError(confirm ? 'Nothing was erased.' : `${risk}\nNothing was erased. To go ahead, add --yes.`);

  const erased = { rejects: 0, replayRows: 0, replies: 0, memories: 0 };
  for (const { sync, user } of users) {
    erased.replayRows += await forgetReplayRows(ledger, sync, user);
    erased.rejects += await forgetRejects(ledger, sync, user);
    erased.replies += await ledger.tracking.erase(sync.name, user.clues, (text) => user.isNamedIn(text));
  }
  for (const name of new Set(users.flatMap(({ user }) => user.names)))
    erased.memories += await ledger.memories.forget(name);
  await ledger.scrub();
  return erased;
}
