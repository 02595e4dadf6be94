import { createServer } from 'node:http';
import { setTimeout } from 'node:timers/promises';
import { BlobServiceClient } from '@azure/storage-blob';
import { HeadgateProcess } from '../../standins/headgate-process.ts';
import { listenOnLoopback } from '../../standins/listen.ts';
import { type Case, quantile, race, requireEqual, whole } from '../case.ts';
import { writeRows } from '../files.ts';
import { Product } from '../product.ts';
import type { DataSet } from '../rows.ts';
import type { Measurement } from '../stage.ts';

const ATTRIBUTES = { dataType: 'attributes' };
const BYTES_PER_HEAVY_ROW = 4160;
const COMMAND_RUNS = 5;

/** Replies take so long that the worker could read twice as fast as it may send. */
export const memory: Case = async (stage, { scale, seed }) => {
  const lines = ["the worker's peak, with 16 requests in flight and replies that take 150 ms"];
  for (const megabytes of [500, 5000]) {
    const data: DataSet = { shape: 'heavy', rows: Math.ceil((megabytes * 1e6 * scale) / BYTES_PER_HEAVY_ROW), seed };
    const { folder, blobs } = await stage.upload(data, 'jsonl');
    await stage.receiver.expect({ data, latencyMs: 150 });
    await using product = await Product.start(stage, {
      braze: { concurrency: 16 },
      sync: { from: { folder }, to: ATTRIBUTES },
    });
    const { seconds, peakMb = 0 } = await product.load(blobs);
    await stage.receiver.verify(data.rows);
    lines.push(`${whole(Number(blobs[0]?.contentLength) / 1e6)} MB file: ${whole(peakMb)} MB, ${seconds.toFixed(1)} s`);
  }
  return lines;
};

export const commands: Case = async (stage, { scale, seed }) => {
  const data: DataSet = { shape: 'broken', rows: Math.ceil(1_000_000 * scale), seed };
  const { folder, blobs } = await stage.upload(data, 'csv');
  await using product = await Product.start(stage, { sync: { from: { folder }, to: ATTRIBUTES } });
  requireEqual('rows rejected', (await product.load(blobs)).runs[0]?.rejected, data.rows);
  await writeRows(`${product.folder}/small.csv`, { shape: 'narrow', rows: 100, seed }, 'csv');
  const lines = [`with ${whole(data.rows)} rejects stored, medians of ${COMMAND_RUNS}`];
  for (const command of ['--help', 'preview SYNC small.csv', 'status', 'runs SYNC', 'rejects SYNC']) {
    const times: number[] = [];
    while (times.length < COMMAND_RUNS) {
      const startedAt = performance.now();
      const { status } = await new HeadgateProcess(command.replace('SYNC', product.name).split(' '), {
        cwd: product.folder,
      }).exited;
      times.push(performance.now() - startedAt);
      requireEqual(`the exit status of ${command}`, status, 0);
    }
    lines.push(`${command.padEnd(24)}${whole(quantile(times, 0.5))} ms`);
  }
  return lines;
};

function listingOf(query: URLSearchParams, count: number): string {
  const first = Number(query.get('marker'));
  const next = Math.min(first + Number(query.get('maxresults') ?? 5000), count);
  const properties =
    '<Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified><Etag>0x1</Etag><Content-Length>9</Content-Length>';
  const blobs = Array.from(
    { length: next - first },
    (_, n) => `<Blob><Name>${first + n}.csv</Name><Properties>${properties}</Properties></Blob>`,
  );
  return `<?xml version="1.0"?><EnumerationResults><Blobs>${blobs.join('')}</Blobs><NextMarker>${next < count ? next : ''}</NextMarker></EnumerationResults>`;
}

/** A folder whose files are all known. Azurite would take many minutes to fill, so a small server lists them. */
export const listing: Case = async (stage, { rounds, scale }) => {
  const count = Math.ceil(100_000 * scale);
  const { port, close } = await listenOnLoopback(
    createServer(({ url }, response) => {
      const { searchParams } = new URL(url ?? '', 'http://127.0.0.1');
      response.writeHead(200, { 'content-type': 'application/xml' });
      response.end(searchParams.get('comp') === 'list' ? listingOf(searchParams, count) : undefined);
    }),
  );
  await using cleanUp = new AsyncDisposableStack();
  cleanUp.defer(close);
  const connectionString = stage.azurite.connectionString.replace(
    /(?<=BlobEndpoint=http:..127.0.0.1:)\d+/,
    String(port),
  );
  const sync = { from: { source: 'listed', since: '2026-06-01' }, to: ATTRIBUTES, schedule: { cron: '0 0 29 2 *' } };
  await using product = await Product.start(stage, {
    sources: { listed: { type: 'azure-blob', container: 'bench', connectionString } },
    sync,
  });
  await product.client.runAndWait(product.name);
  async function timed(work: () => Promise<unknown>): Promise<Measurement> {
    await setTimeout(1000);
    const startedAt = performance.now();
    await work();
    return { seconds: (performance.now() - startedAt) / 1000 };
  }
  const container = BlobServiceClient.fromConnectionString(connectionString).getContainerClient('bench');
  const contenders = {
    'Azure SDK': () =>
      timed(async () => requireEqual('blobs listed', (await Array.fromAsync(container.listBlobsFlat())).length, count)),
    headgate: async () => ({
      ...(await timed(() => product.client.runAndWait(product.name))),
      peakMb: (await product.usage()).peakMb,
    }),
  };
  return [`${whole(count)} blobs`, ...(await race(contenders, count, 'blobs', rounds))];
};
