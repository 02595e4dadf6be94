import type { Destination, DestinationConnector, Traits } from '../destination.ts';
import { eventEncoder } from './encoder.ts';
import { type Connection, connection, type Target, target } from './settings.ts';

/** Several batches stay open, so that one slow request or one busy user does not idle the other connections. */
const BATCHES_PER_WINDOW = 10;

export const hclCdp: DestinationConnector<Connection, Target, Target> = {
  connection,
  target,
  traits: ({ eventType, batchSize, userIdField }: Target): Traits => ({
    identifiers: [userIdField],
    // An identify has an event name too, and may be counted like any event.
    repeatIsHarmless: false,
    orderMatters: eventType === 'identify',
    resendWindow: batchSize * BATCHES_PER_WINDOW,
    maxFiles: 1,
  }),
  offlinePlan: (target: Target): Target => target,
  encoder: eventEncoder,
  async connect(connection: Connection, target: Target): Promise<Destination<Target>> {
    const { openDestination } = await import('./destination.ts');
    return openDestination(connection, target);
  },
};
