import { afterAll, beforeAll, beforeEach } from 'vitest';
import { snowflakeConnection, snowflakeSelection } from '../../src/sources/snowflake/config.ts';
import { SnowflakeSource } from '../../src/sources/snowflake/source.ts';
import { type Snowflake, startSnowflake } from '../../standins/snowflake/index.ts';

export const signal = new AbortController().signal;

export let snowflake: Snowflake;

/** One stand-in for the file, with its cues cleared before each test. */
export function useSnowflake(setUp = '') {
  beforeAll(async () => {
    snowflake = await startSnowflake();
    await snowflake.sql(setUp);
  });
  beforeEach(() => {
    Object.assign(snowflake, {
      partitionRows: Infinity,
      polls: 0,
      throttle: 0,
      intercept: undefined,
      networkPolicy: undefined,
    });
  });
  afterAll(() => snowflake.close());
}

export function sourceOf(selection, connection = {}, folder = '.') {
  const settings = snowflakeConnection.parse({ ...snowflake.connection, ...connection });
  return new SnowflakeSource(settings, snowflakeSelection.parse(selection), folder);
}

export async function readAll(source, range = {}, limit = undefined) {
  const result = await source.query(range, signal, limit);
  const rows = [];
  for (let index = 0; index < result.pages; index++) rows.push(...(await source.page(result, index, signal)).slice(0));
  return { result, rows };
}

export function nanos(time, extra = 0) {
  return String(BigInt(Date.parse(time)) * 1_000_000n + BigInt(extra));
}
