import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listenOnLoopback } from './listen.ts';

/** A Slack incoming webhook. */
interface Webhook {
  readonly url: string;
  /** The `text` of each message that it took. */
  readonly texts: string[];
  /** With any other than 200, a message is not taken. */
  status: number;
  close(): Promise<void>;
}

export async function startWebhook(): Promise<Webhook> {
  const path = `/services/${randomUUID()}`;
  const server = createServer(async (request, response) => {
    const { text } = (await json(request).catch(() => ({}))) as { text?: unknown };
    if (request.url !== path) return void response.writeHead(404).end('no_service');
    if (typeof text !== 'string') return void response.writeHead(400).end('no_text');
    if (webhook.status === 200) webhook.texts.push(text);
    response.writeHead(webhook.status).end();
  });
  const { port, close } = await listenOnLoopback(server);
  const webhook: Webhook = { url: `http://127.0.0.1:${port}${path}`, texts: [], status: 200, close };
  return webhook;
}
