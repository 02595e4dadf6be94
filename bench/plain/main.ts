// What a good engineer would write instead of Headgate: no checkpoints, no order, no retries, no exact numbers.
import { createWriteStream } from 'node:fs';
import { BlobServiceClient } from '@azure/storage-blob';
import { z } from 'zod';
import type { Measurement } from '../stage.ts';
import { blobRows, type SnowflakeLogin, snowflakeRows } from './read.ts';

export interface PlainJob {
  readonly from: { connectionString: string; folder: string } | { snowflake: SnowflakeLogin; table: string };
  readonly to: keyof typeof TARGETS;
  readonly url: string;
  /** 1 where the order of the rows matters. */
  readonly inFlight?: number;
}

const id = z.string().min(1);
const json = <T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> =>
  z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(schema);
const object = z.looseObject({});
const event = z.object({ name: id, time: z.iso.datetime(), properties: object.optional() });
const ofUser = (payload: z.ZodType<object>): z.ZodType =>
  z
    .object({ external_id: id, payload: json(payload) })
    .transform(({ external_id, payload }) => ({ ...payload, external_id }));

const TARGETS = {
  attributes: { path: '/users/track', list: 'attributes', batch: 75, row: ofUser(object) },
  columns: { path: '/users/track', list: 'attributes', batch: 75, row: z.looseObject({ external_id: id }) },
  events: { path: '/users/track', list: 'events', batch: 75, row: ofUser(event) },
  catalog: {
    path: '/catalogs/items/items',
    list: 'items',
    batch: 50,
    row: z.object({ id, payload: json(object) }).transform(({ id, payload }) => ({ ...payload, id })),
  },
  'user-deletes': {
    path: '/users/delete',
    list: 'external_ids',
    batch: 50,
    row: z.object({ external_id: id }).transform((row) => row.external_id),
  },
  cdp: {
    path: '/v3/data',
    list: '',
    batch: 1,
    row: z.looseObject({ user_id: id, event: id }).transform(({ user_id, event, ...properties }) => ({
      type: 'track',
      identity: user_id,
      eventname: event,
      properties,
    })),
  },
};

async function* partsOf({ from }: PlainJob): ReturnType<typeof blobRows> {
  if ('table' in from) return yield* snowflakeRows(from.snowflake, from.table);
  const container = BlobServiceClient.fromConnectionString(from.connectionString).getContainerClient('bench');
  for await (const { name } of container.listBlobsFlat({ prefix: from.folder }))
    yield* blobRows(container.getBlobClient(name));
}

async function run(job: PlainJob): Promise<void> {
  const { path, list, batch: size, row: schema } = TARGETS[job.to];
  const { inFlight = 16 } = job;
  const requests = new Set<Promise<void>>();
  const rejects = createWriteStream('rejects.jsonl');
  async function post(records: unknown[]): Promise<void> {
    const body = JSON.stringify(list ? { [list]: records } : records[0]);
    const reply = await fetch(job.url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    if (!reply.ok) throw new Error(await reply.text());
    await reply.json();
  }
  async function send(records: unknown[]): Promise<void> {
    const request: Promise<void> = post(records).then(() => void requests.delete(request));
    requests.add(request);
    if (requests.size >= inFlight) await Promise.race(requests);
  }
  const batch: unknown[] = [];
  for await (const rows of partsOf(job)) {
    for await (const row of rows) {
      try {
        batch.push(schema.parse(typeof row === 'string' ? JSON.parse(row) : row));
      } catch (error) {
        rejects.write(`${JSON.stringify({ row, error: String(error) })}\n`);
      }
      if (batch.length === (inFlight === 1 ? 1 : size)) await send(batch.splice(0));
    }
  }
  if (batch.length > 0) await send(batch);
  await Promise.all([...requests, new Promise((resolve) => rejects.end(resolve))]);
}

const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()];
await run(JSON.parse(process.argv[2] as string));
const { user, system } = process.cpuUsage(cpuBefore);
const measurement: Measurement = {
  seconds: (performance.now() - startedAt) / 1000,
  cpuSeconds: (user + system) / 1e6,
  peakMb: process.resourceUsage().maxRSS / 1024,
};
console.log(JSON.stringify(measurement));
