import { braze } from './braze/index.ts';
import type { DestinationConnector } from './destination.ts';

const CONNECTORS = { braze };

export type DestinationType = keyof typeof CONNECTORS;

export const DESTINATIONS: Readonly<Record<DestinationType, DestinationConnector<unknown, unknown, unknown>>> =
  CONNECTORS;
