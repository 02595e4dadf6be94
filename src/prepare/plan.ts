import type { Sync } from '../config/sync.ts';
import type { DestinationType } from '../destinations/connectors.ts';
import type { FieldsPlan } from './conceal.ts';

/** All that it takes to turn rows into records. Plain data, so that it can be sent to a thread. */
export interface PreparePlan extends FieldsPlan {
  readonly destination: DestinationType;
  readonly encoderPlan: unknown;
}

export function fieldsPlanOf({ fields, destination }: Sync, isReplay: boolean): FieldsPlan {
  const masks = fields.values().some(({ mask }) => mask);
  return { fields, hashSalt: (masks && destination.hashSalt?.()) || '', isReplay };
}
