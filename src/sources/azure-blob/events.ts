import { z } from 'zod';
import type { FileVersion, IgnoreReason, QueueMessage } from '../source.ts';
import { bareEtag, type NameFilter } from './names.ts';

export interface Scope {
  readonly account: string | undefined;
  readonly container: string;
  readonly filter: NameFilter;
}

const optionalText = z.string().nullish();
const common = { subject: z.string(), data: z.unknown().optional() };

const eventGridEvent = z
  .object({ ...common, eventType: z.string(), eventTime: optionalText, topic: optionalText })
  .transform(({ eventType, eventTime, topic, ...rest }) => ({
    ...rest,
    type: eventType,
    time: eventTime,
    source: topic,
  }));
const cloudEvent = z.object({
  ...common,
  specversion: z.string(),
  type: z.string(),
  time: optionalText,
  source: optionalText,
});
// Another application's own events have the same envelope, and are not ours to delete.
const azureEvent = z.union([eventGridEvent, cloudEvent]).refine(({ type }) => type.startsWith('Microsoft.'));
const blobData = z.object({ api: optionalText, eTag: z.string().min(1) });

const SUBJECT = /^\/blobServices\/default\/containers\/([^/]+)\/blobs\/(.+)$/s;
// These announce an empty file. A second event follows when it has been written.
const PLACEHOLDER_APIS = new Set(['CreateFile', 'SftpCreate']);

function announced(event: z.output<typeof azureEvent>, scope: Scope): FileVersion | IgnoreReason {
  if (event.type !== 'Microsoft.Storage.BlobCreated') return 'other_event';
  // The name is the subject's, undecoded. `data.url` can be cut short, on another host, or forged.
  const [, container, name = ''] = z.array(z.string()).parse(SUBJECT.exec(event.subject));
  const account = /\/storageAccounts\/([^/]+)$/i.exec(event.source ?? '')?.[1]?.toLowerCase();
  if (container !== scope.container || (account && scope.account && account !== scope.account))
    return 'other_container';
  const { api, eTag } = blobData.parse(event.data);
  if (PLACEHOLDER_APIS.has(api ?? '')) return 'placeholder';
  return scope.filter(name) ?? { name, etag: bareEtag(eTag), modifiedAt: Date.parse(event.time ?? '') || Date.now() };
}

/** Reads one event or an array of them, in either schema, as plain JSON or in base64. */
export function readEvents(body: string, scope: Scope): QueueMessage['events'] {
  const json = /^\s*[[{]/.test(body) ? body : Buffer.from(body, 'base64').toString();
  try {
    return z
      .array(azureEvent)
      .min(1)
      .parse([JSON.parse(json)].flat())
      .map((event) => announced(event, scope));
  } catch {
    return undefined;
  }
}
