/** The ways to tell a sync's people. Each has its own outbox and clock, so that one's outage is nothing to the other. */
export const CHANNELS = ['mail', 'webhook'] as const;

export type Channel = (typeof CHANNELS)[number];

export function isChannel(name: string): name is Channel {
  return CHANNELS.includes(name as Channel);
}
