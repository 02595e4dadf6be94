import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type ParsedMail, simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';

interface Mail extends ParsedMail {
  /** From the envelope: who really gets it, whatever the headers say. */
  readonly recipients: string[];
}

export interface Smtp {
  readonly url: string;
  /** In order of arrival, across restarts. */
  readonly mail: Mail[];
  /** Listens again on the same port, after `close`. */
  restart(): Promise<void>;
  close(): Promise<void>;
}

export async function startSmtp(): Promise<Smtp> {
  const mail: Mail[] = [];
  let server = await listen(0, mail);
  const { port } = server.server.address() as AddressInfo;
  const close = (): Promise<void> => new Promise((resolve) => server.close(resolve));
  return {
    url: `smtp://127.0.0.1:${port}`,
    mail,
    restart: async () => {
      await close();
      server = await listen(port, mail);
    },
    close,
  };
}

async function listen(port: number, mail: Mail[]): Promise<SMTPServer> {
  const server = new SMTPServer({
    disabledCommands: ['AUTH', 'STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData: (stream, { envelope }, done) => {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      simpleParser(stream).then((parsed) => {
        mail.push({ ...parsed, recipients });
        done();
      }, done);
    },
  });
  // A client that is killed in the middle of a message raises an error here, and must not end the process.
  server.on('error', () => {});
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return server;
}
