import { createTransport } from 'nodemailer';
import type { SmtpSettings } from '../config/config.ts';
import { Fault, messageOf } from '../fault.ts';
import type { Message } from './message.ts';

const TIMEOUTS = { connectionTimeout: 10_000, greetingTimeout: 10_000, socketTimeout: 30_000 };

function mailFault(error: unknown): Fault {
  return new Fault(
    'wait',
    'smtp_failed',
    `Email cannot be sent (${messageOf(error)}). Check smtp.url and the mail server. Loading goes on meanwhile.`,
  );
}

export class Mailer {
  readonly #transport: ReturnType<typeof createTransport>;
  readonly #from: string;

  constructor({ url, from }: SmtpSettings) {
    const address = new URL(url);
    for (const [name, ms] of Object.entries(TIMEOUTS))
      if (!address.searchParams.has(name)) address.searchParams.set(name, String(ms));
    this.#transport = createTransport(address.href);
    this.#from = from;
  }

  async send(to: string[], message: Message): Promise<void> {
    const headers = { 'Auto-Submitted': 'auto-generated' };
    await this.#transport.sendMail({ from: this.#from, to, headers, ...message }).catch((error: unknown) => {
      throw mailFault(error);
    });
  }

  /** Connects and signs in, but sends nothing. */
  async verify(): Promise<void> {
    await this.#transport.verify().catch((error: unknown) => {
      throw mailFault(error);
    });
  }
}
