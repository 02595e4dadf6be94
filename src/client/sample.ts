import { type FileHandle, open } from 'node:fs/promises';
import type { Sync } from '../config/sync.ts';
import { DESTINATIONS } from '../destinations/connectors.ts';
import { Fault, messageOf, UsageError } from '../fault.ts';
import type { FieldsPlan } from '../prepare/conceal.ts';
import { type Content, openContent } from '../prepare/content.ts';
import { fieldsPlanOf, type PreparePlan } from '../prepare/plan.ts';
import { survey } from '../prepare/survey.ts';
import { bytesOfFile } from '../rows/bytes.ts';
import type { Survey, Surveyor } from '../rows/column-type.ts';
import { connectSource } from '../runs/context.ts';
import { blobContent, queryContent, referenceContent } from '../runs/glance.ts';
import { allPages, type FileSource, type StoredFile } from '../sources/source.ts';

export interface SampleOptions {
  /** A local file or a blob's name. Without it, the source is asked for something to show. */
  readonly file?: string;
  /** Is told where a real run would differ. */
  readonly onNote?: (note: string) => void;
}

/** Content to look at without sending it, and the plan that a run would have for it. */
interface Sample extends AsyncDisposable {
  readonly content: Content;
  readonly plan: PreparePlan;
}

type Note = (text: string) => void;
/** Of two files, whether the first is the better one to show. */
type Preference = (a: StoredFile, b: StoredFile) => boolean;

const QUERY_ROWS = 100;
const SCHEMA_WAIT_MS = 10_000;
const { signal: NEVER } = new AbortController();

async function chooseFile(source: FileSource, isBetter: Preference): Promise<StoredFile | undefined> {
  let best: StoredFile | undefined;
  for await (const { files } of allPages(source, NEVER)) {
    for (const file of files) if (file.size > 0 && (!best || isBetter(file, best))) best = file;
  }
  return best;
}

async function fromSource(sync: Sync, name: string | undefined, isBetter: Preference, note: Note): Promise<Content> {
  const source = await connectSource(sync);
  if (source.kind === 'query') {
    if (name !== undefined) throw new UsageError("The sync's source has no blobs.");
    note(`This is from the first ${QUERY_ROWS} rows of ${source.label}`);
    return queryContent(source, QUERY_ROWS, NEVER);
  }
  const file = await (name === undefined ? chooseFile(source, isBetter) : source.inspect(name, NEVER));
  if (!file)
    throw new UsageError(name === undefined ? "The sync's folder holds no file." : 'The container has no such blob.');
  if (name === undefined) note(`This is from ${file.name}`);
  return blobContent(sync, source, file, NEVER);
}

async function openLocal(name: string | undefined): Promise<FileHandle | undefined> {
  if (name === undefined) return undefined;
  const local = await open(name).catch(({ code }: NodeJS.ErrnoException) => {
    if (code === 'ENOENT' || code === 'ENAMETOOLONG') return undefined;
    throw new UsageError(`${name} cannot be read (${code}).`);
  });
  if (!local || !(await local.stat()).isDirectory()) return local;
  await local.close();
  throw new UsageError(`${name} is a folder. Name one file in it.`);
}

function fieldsPlanOrUnsalted(sync: Sync, note: Note): FieldsPlan {
  try {
    return fieldsPlanOf(sync, false);
  } catch (error) {
    note(`Hashes are made without the salt, so a real run's will differ: ${messageOf(error)}`);
    return { fields: sync.fields, hashSalt: '', isReplay: false };
  }
}

function surveyorOf(sync: Sync, content: Content, plan: FieldsPlan, note: Note): Surveyor {
  const surveyOf = async (of: Content): Promise<Survey> => survey(await openContent(of, () => true), plan);
  async function reference(): Promise<Survey | undefined> {
    if (sync.referenceFile === undefined) return undefined;
    const source = await connectSource(sync);
    const found =
      source.kind === 'files' && (await referenceContent(sync, source, AbortSignal.timeout(SCHEMA_WAIT_MS)));
    return found ? surveyOf(found) : undefined;
  }
  return {
    input: () => surveyOf(content),
    reference: () =>
      reference().catch((error: unknown) => void note(`The referenceFile is left out: ${messageOf(error)}`)),
  };
}

/** A local file needs no service or secret, so a destination that cannot be asked is only a note. */
async function encoderPlanOf(
  { destination: { type, connection }, target, traits }: Sync,
  surveyor: Surveyor,
  note: Note,
): Promise<unknown> {
  const connector = DESTINATIONS[type];
  if (!traits.hasSchema) return connector.offlinePlan(target, surveyor);
  try {
    const destination = await connector.connect(connection(), target);
    return await destination.plan(surveyor, AbortSignal.timeout(SCHEMA_WAIT_MS)).finally(() => destination.close());
  } catch (error) {
    if (error instanceof Fault && error.kind === 'fail') throw error;
    note(`The destination's own schema is left out: ${messageOf(error)}`);
    return connector.offlinePlan(target, surveyor);
  }
}

export async function planFor(
  sync: Sync,
  content: Content,
  fields: FieldsPlan,
  note: Note = (): void => {},
): Promise<PreparePlan> {
  const encoderPlan = await encoderPlanOf(sync, surveyorOf(sync, content, fields, note), note);
  return { ...fields, destination: sync.destination.type, encoderPlan };
}

export async function openSample(
  sync: Sync,
  { file, onNote = (): void => {} }: SampleOptions,
  isBetter: Preference,
): Promise<Sample> {
  await using resources = new AsyncDisposableStack();
  const local = resources.use(await openLocal(file));
  const content = local
    ? { name: file as string, format: sync.format, bytes: await bytesOfFile(local) }
    : await fromSource(sync, file, isBetter, onNote).catch((error: unknown) => {
        throw file === undefined
          ? error
          : new UsageError(`${file} is not a local file, and cannot be read as a blob: ${messageOf(error)}`);
      });
  const plan = await planFor(sync, content, fieldsPlanOrUnsalted(sync, onNote), onNote);
  return Object.assign(resources.move(), { content, plan });
}
