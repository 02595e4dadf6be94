import { type FormatSettings, formatSettings } from '../formats/settings.ts';
import type { SourceConnector } from '../sources/connectors.ts';
import type { Path } from './environment.ts';
import type { ConfigReader } from './reader.ts';
import { filesSchema, fromSchema, querySchema } from './schema.ts';

/** A sync's `from`, with every default applied. Durations are milliseconds. */
export interface From {
  /** The source's own keys. */
  readonly selection: unknown;
  readonly since: number | undefined;
  readonly format: FormatSettings;
  readonly referenceFile: string | undefined;
  readonly listEvery: number | 'off';
  readonly settle: number;
  /** A blob with an MD5 was written in one commit, and need not settle. */
  readonly trustsMd5: boolean;
  readonly lookback: number;
}

const LIST_EVERY_MS = 3_600_000;
const SETTLE_MS = 60_000;

export function readFrom(
  reader: ConfigReader,
  path: Path,
  value: Record<string, unknown>,
  connector: SourceConnector,
  isScheduled: boolean,
): From | undefined {
  const shared = { common: fromSchema, selection: connector.selection };
  const ofFiles = { files: filesSchema, format: formatSettings };
  const parts = reader.readShared(
    [...path, 'from'],
    value,
    connector.kind === 'files' ? { ...shared, ...ofFiles } : { ...shared, query: querySchema },
  );
  if (!parts) return undefined;
  const { files, format, query } = {
    files: filesSchema.parse({}),
    format: formatSettings.parse({}),
    query: querySchema.parse({}),
    ...parts,
  };
  const hasEvents = connector.hasEvents(parts.selection);
  if (hasEvents && isScheduled)
    reader.refuse([...path, 'schedule'], 'cannot go with from.queue: a sync is driven by events or by a schedule');
  if (!hasEvents && !isScheduled)
    reader.refuse(path, connector.kind === 'files' ? 'needs from.queue, or a schedule' : 'needs a schedule');
  if (isScheduled && files.listEvery)
    reader.refuse([...path, 'from', 'listEvery'], 'applies only with a queue: the schedule says when to list');
  return {
    selection: parts.selection,
    since: parts.common.since,
    format,
    referenceFile: files.referenceFile,
    listEvery: isScheduled ? 'off' : (files.listEvery ?? LIST_EVERY_MS),
    settle: files.settle ?? SETTLE_MS,
    // A listing is a scheduled sync's only way to a file, so by default it waits only for those that may be unfinished.
    trustsMd5: isScheduled && files.settle === undefined,
    lookback: query.lookback,
  };
}
