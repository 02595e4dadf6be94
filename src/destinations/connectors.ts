import { braze } from './braze/index.ts';
import type { DestinationConnector } from './destination.ts';
import { hclCdp } from './hcl-cdp/index.ts';
import { postgres } from './postgres/index.ts';

const CONNECTORS = { braze, 'hcl-cdp': hclCdp, postgres };

export type DestinationType = keyof typeof CONNECTORS;

export const DESTINATIONS: Readonly<Record<DestinationType, DestinationConnector<unknown, unknown, unknown>>> =
  CONNECTORS;
