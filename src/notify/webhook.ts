import { Fault } from '../fault.ts';
import type { Message } from './message.ts';

const TIMEOUT_MS = 10_000;
// Slack cuts a message at 40,000 characters, and an escape takes five.
const MOST_CHARACTERS = 7500;
const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '`': "'" };

/** Slack reads `<!channel>` and links everywhere, and all other markup everywhere but in a code block. */
function slackPayload({ subject, text }: Message): object {
  const whole = `${subject}\n\n${text}`;
  const shown = whole.length > MOST_CHARACTERS ? `${whole.slice(0, MOST_CHARACTERS).toWellFormed()}…\n` : whole;
  const escaped = shown.replace(/[&<>`]/g, (character) => ESCAPES[character] as string);
  return { text: `\`\`\`\n${escaped}\`\`\``, unfurl_links: false, unfurl_media: false };
}

/** The URL is a secret, so no error quotes it, or the reply. */
export async function postWebhook(url: string, message: Message): Promise<void> {
  let cause: string;
  try {
    const reply = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(slackPayload(message)),
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await reply.body?.cancel();
    if (reply.ok) return;
    cause = `HTTP ${reply.status}`;
  } catch (error) {
    const { name, cause: inner } = error as Error & { cause?: NodeJS.ErrnoException };
    cause = inner?.code ?? name;
  }
  throw new Fault(
    'wait',
    'webhook_failed',
    `The webhook does not take notices (${cause}). Check notify.webhook. Loading goes on meanwhile.`,
  );
}
