import type { z } from 'zod';
import type { Channel } from '../notify/channel.ts';
import type { Path } from './environment.ts';
import type { ConfigReader, Deferred } from './reader.ts';
import { type notifySchema, webhookUrl } from './schema.ts';

type Written = z.output<typeof notifySchema>;

export interface Notify extends Omit<Written, 'webhook'> {
  readonly webhook: Deferred<string> | undefined;
  /** Empty if no one is to be told. */
  readonly channels: readonly Channel[];
}

export function readNotify(reader: ConfigReader, syncPath: Path, { webhook, ...written }: Written): Notify {
  const path = [...syncPath, 'notify', 'webhook'];
  const channels: Channel[] = [];
  if (written.emails.length > 0) channels.push('mail');
  if (webhook) channels.push('webhook');
  return {
    ...written,
    channels,
    webhook: webhook ? reader.defer(path, reader.read(path, webhook, webhookUrl)) : undefined,
  };
}
