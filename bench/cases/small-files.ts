import { setTimeout } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { type Case, quantile, race, requireEqual, whole } from '../case.ts';
import { Product } from '../product.ts';
import type { DataSet } from '../rows.ts';
import type { Measurement } from '../stage.ts';

const ROWS_PER_FILE = 50;
const EVENTS = { dataType: 'events' };

export const manyFiles: Case = async (stage, { rounds, scale, seed }) => {
  const count = Math.ceil(1000 * scale);
  const data: DataSet = { shape: 'event', rows: count * ROWS_PER_FILE, seed };
  const { folder, blobs } = await stage.upload(data, 'csv', count);
  async function headgate(ordered: boolean): Promise<Measurement> {
    await stage.receiver.expect({ data });
    await using product = await Product.start(stage, { sync: { from: { folder }, to: EVENTS, ordered } });
    const measurement = await product.load(blobs);
    await stage.receiver.verify(data.rows);
    return measurement;
  }
  const contenders = {
    'bare Temporal': () => stage.plain('temporal.ts', { address: stage.temporal.address, children: count, atOnce: 20 }),
    headgate: () => headgate(false),
    'headgate, ordered': () => headgate(true),
  };
  return [`${whole(count)} files of ${ROWS_PER_FILE} rows`, ...(await race(contenders, count, 'files', rounds))];
};

export const latency: Case = async (stage, { scale, seed }) => {
  const count = Math.ceil(20 * scale);
  const data: DataSet = { shape: 'event', rows: count * ROWS_PER_FILE, seed };
  const { folder, blobs } = await stage.upload(data, 'csv', count);
  await using product = await Product.start(stage, { sync: { from: { folder }, to: EVENTS } });
  const delays: number[] = [];
  for (const blob of blobs) {
    await stage.receiver.expect({ data });
    await setTimeout(1000 + Math.random() * 1000);
    const publishedAt = Date.now();
    await product.load([blob]);
    delays.push((await stage.receiver.verify(ROWS_PER_FILE)).firstAt - publishedAt);
  }
  return [`event to first row, ${count} times: median ${quantile(delays, 0.5)} ms, p95 ${quantile(delays, 0.95)} ms`];
};

/** Temporal Cloud bills a heartbeat and an activity as one action each. Here every history event counts as one. */
export const idle: Case = async (stage, { scale, seed }) => {
  const [count, seconds] = [Math.ceil(100 * scale), Math.ceil(120 * scale)];
  const { folder, blobs } = await stage.upload({ shape: 'broken', rows: count, seed }, 'csv', count);
  const sync = { from: { folder, visibilityTimeout: '20s' }, to: EVENTS };
  await using product = await Product.start(stage, { sync });
  const { runs } = await product.load(blobs);
  requireEqual('failed files', runs.filter(({ status }) => status === 'failed').length, count);
  await setTimeout(8000);
  const connection = await Connection.connect({ address: stage.temporal.address });
  const workflow = new Client({ connection }).workflow.getHandle(`sync/${product.name}`);
  const [{ historyLength }, { cpuSeconds }] = [await workflow.describe(), await product.usage()];
  const heartbeats = new Set<string>();
  let events = 0;
  for (const endsAt = Date.now() + seconds * 1000; Date.now() < endsAt; await setTimeout(500)) {
    const description = await workflow.describe();
    heartbeats.add(String(description.raw.pendingActivities?.[0]?.lastHeartbeatTime?.seconds));
    events = description.historyLength - historyLength;
  }
  await connection.close();
  const perHour = ((heartbeats.size - 1 + events) * 3600) / seconds;
  const load = (((await product.usage()).cpuSeconds - cpuSeconds) / seconds) * 100;
  return [
    `${count} failed messages kept, watched for ${seconds} s: ${whole(perHour)} actions an hour, ${load.toFixed(1)}% of a core`,
  ];
};
