import { printable, shortened } from '../printable.ts';
import type { Loading } from '../runs/dispatch.ts';
import type { SyncWorkflowStatus } from './contract.ts';

// Ids are limited to 1,000 bytes and summaries to 400. A character can take four.
const NAME_IN_LABELS = 80;

/** The runs that were sending rows at one moment. */
export interface Snapshot {
  readonly at: number;
  readonly loading: readonly Loading[];
}

export function labelOf(file: string, most = NAME_IN_LABELS): string {
  return shortened(printable(file), most);
}

/** Summaries and details are Markdown, and a name is text only inside a code span. */
export function codeSpan(text: string): string {
  return `\`${text.replaceAll('`', "'")}\``;
}

function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** A message can quote a name, so it is escaped, but keeps its own code spans. */
function asText(message: string): string {
  return printable(message).replace(/`[^`]+`|[!-/:-@[-`{-~]/g, (found) => (found.length > 1 ? found : `\\${found}`));
}

/** What the Temporal UI shows as a sync's current details. Rates are of the time between the two snapshots. */
export function detailsOf(
  { state, filesStarted, waitingFor }: SyncWorkflowStatus,
  now: Snapshot,
  before: Snapshot,
): string {
  const files = now.loading.map(({ run, file, rows }) => {
    const earlier = before.loading.find((other) => other.run === run);
    const rate =
      earlier && now.at > before.at
        ? `, ${grouped(((rows - earlier.rows) * 1000) / (now.at - before.at))} a second`
        : '';
    return `- ${codeSpan(labelOf(file))}: ${grouped(rows)} rows done${rate}`;
  });
  return [
    `**${state}**, files started: ${grouped(filesStarted)}`,
    ...waitingFor.map((reason) => `**Waiting:** ${asText(reason)}`),
    ...(files.length > 0 ? [files.join('\n')] : []),
  ].join('\n\n');
}
