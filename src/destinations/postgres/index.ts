import type { Surveyor } from '../../rows/column-type.ts';
import type { Destination, DestinationConnector, Traits } from '../destination.ts';
import { rowEncoder } from './rows/encoder.ts';
import { type Plan, planOf, schemaOf } from './rows/plan.ts';
import { type Connection, connection, type Target, target } from './settings.ts';

export const postgres: DestinationConnector<Connection, Target, Plan> = {
  connection,
  target,
  traits: ({ mode, key, onFileChange }: Target): Traits => ({
    key,
    needsFiles: onFileChange === 'replace' ? 'onFileChange' : undefined,
    repeatIsHarmless: mode === 'upsert' || onFileChange === 'replace',
    // Each row holds its file's time, so an old file cannot undo a newer one.
    orderMatters: false,
    hasSchema: true,
    // Nothing is ever sent twice: this only bounds how far reading runs ahead.
    resendWindow: 50_000,
    // Upserts into one table take turns anyway, and oldest first lets files that hold different columns add up.
    maxFiles: mode === 'upsert' ? 1 : 4,
  }),
  offlinePlan: async (target: Target, surveyor: Surveyor): Promise<Plan> =>
    planOf(target, undefined, await surveyor.input(), await surveyor.reference()),
  encoder: rowEncoder,
  schema: schemaOf,
  async connect(connection: Connection, target: Target): Promise<Destination<Plan>> {
    const { openDestination } = await import('./server/destination.ts');
    return openDestination(connection, target);
  },
};
