import type { Config } from '../config/config.ts';
import type { Sync } from '../config/sync.ts';
import type { Channel } from './channel.ts';
import { Mailer } from './mailer.ts';
import { composeMessage } from './message.ts';
import type { Notice } from './notice.ts';
import { postWebhook } from './webhook.ts';

/** Sends notices at once, with no ledger. */
export class Notifier {
  readonly #mailer: Mailer | undefined;

  /** Throws a UsageError if a secret is not set. */
  constructor({ smtp, syncs }: Config) {
    this.#mailer = smtp && new Mailer(smtp());
    for (const { notify } of syncs.values()) notify.webhook?.();
  }

  /** Sends them as one message, or throws a Fault. A channel that has left the config swallows them. */
  async send({ name, notify }: Sync, channel: Channel, notices: readonly Notice[]): Promise<void> {
    if (!notify.channels.includes(channel)) return;
    const message = composeMessage(name, notices);
    if (channel === 'mail') await this.#mailer?.send(notify.emails, message);
    else if (notify.webhook) await postWebhook(notify.webhook(), message);
  }

  /** Tries each of the sync's channels that is not among those `told`, and returns all that have been told by then. */
  async sendToOthers(sync: Sync, told: readonly Channel[], notice: Notice): Promise<Channel[]> {
    const others = sync.notify.channels.filter((channel) => !told.includes(channel));
    const results = await Promise.allSettled(others.map((channel) => this.send(sync, channel, [notice])));
    return [...told, ...others.filter((_, index) => results[index]?.status === 'fulfilled')];
  }
}
