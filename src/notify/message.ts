import type { Notice } from './notice.ts';

export interface Message {
  readonly subject: string;
  readonly text: string;
}

const IN_FULL_PER_KIND = 10;

/** One notice as it is, or several as a digest. Plain text only, so that no file name can become markup. */
export function composeMessage(sync: string, notices: readonly Notice[]): Message {
  const prefix = `[Headgate] ${sync}:`;
  const [first] = notices;
  if (first && notices.length === 1)
    return { subject: `${prefix} ${first.subject}`, text: `${first.lines.join('\n')}\n` };
  const kinds = [...Map.groupBy(notices, ({ kind }) => kind)];
  const sections = kinds.flatMap(([kind, ofKind]) => {
    const shown = ofKind.slice(0, IN_FULL_PER_KIND).map(({ subject, lines }) => [`== ${subject}`, ...lines].join('\n'));
    const more = ofKind.length - shown.length;
    return more > 0
      ? [...shown, `== ${more} more: ${kind}\nTo see them: headgate runs ${sync} --all, and headgate status ${sync}`]
      : shown;
  });
  return {
    subject: `${prefix} ${kinds.map(([kind, { length }]) => `${length} ${kind}`).join(', ')}`,
    text: `${sections.join('\n\n')}\n`,
  };
}
