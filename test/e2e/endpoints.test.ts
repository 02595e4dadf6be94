import { expect } from 'vitest';
import { freePort } from '../../standins/listen.ts';
import { eventually, rows, test } from '../support/world.ts';

const TOKEN = 'a-token-of-some-length';
const BRAZE_ID = '0a1b2c3d-0000-4000-8000-00000000abcd';

test('metrics count rows, 429s, failed files and the queue, and readiness ends with the drain', async ({ world }) => {
  const port = await freePort();
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`);
  world.config.monitoring = { port };
  const sync = await world.running();
  async function metrics() {
    const text = (await (await get('/metrics')).text()).replaceAll(sync.name, 'S');
    return Object.fromEntries([...text.matchAll(/^headgate_(.+) (\S+)$/gm)].map(([, key, n]) => [key, Number(n)]));
  }
  expect((await get('/healthz')).status).toBe(200);
  expect(await (await get('/readyz')).json()).toEqual({ temporal: true, ledger: true, takesWork: true });
  expect(await world.cli('worker')).toMatchObject({ status: 2, stderr: expect.stringContaining('monitoring.port') });

  let throttles = 2;
  world.braze.intercept = () => (throttles-- > 0 ? { status: 429, headers: { 'retry-after': '0' } } : undefined);
  await sync.upload('1.json', `${rows(3)}{"payload":{}}\n`);
  await sync.upload('2.csv', 'no,such\ncolumns,here\n');
  await sync.ended(2);
  await sync.queueHolds(1);
  expect(await metrics()).toMatchObject({
    'rows_total{sync="S",outcome="delivered"}': 3,
    'rows_total{sync="S",outcome="unchanged"}': 0,
    'rows_total{sync="S",outcome="rejected"}': 1,
    [`throttled_requests_total{host="${new URL(world.braze.url).host}"}`]: 2,
    'runs{sync="S",status="failed"}': 1,
    'queue_messages{sync="S"}': 1,
    'lag_seconds{sync="S"}': 0,
    'sync_state{sync="S",state="active"}': 1,
  });

  const stall = world.stallAfter(0);
  await sync.upload('3.json', rows(1));
  await stall.reached;
  expect((await metrics())['lag_seconds{sync="S"}']).toBeGreaterThan(0);
  const exit = sync.worker.end();
  await eventually(async () => expect((await get('/readyz')).status).toBe(503));
  expect((await get('/healthz')).status).toBe(200);
  stall.release();
  expect((await exit).status).toBe(0);
});

test("a script for Braze's CDI API lists integrations, starts a job and pages through the jobs", async ({ world }) => {
  const port = await freePort();
  async function call(path, { method, token = TOKEN } = {}) {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const reply = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers });
    return { status: reply.status, link: reply.headers.get('link'), ...(await reply.json()) };
  }
  world.config.api = { port, token: TOKEN };
  const sync = await world.running({ schedule: { cron: '0 0 1 1 *' }, integrationId: BRAZE_ID, ordered: false });
  const [jobs, start] = ['job_sync_status', 'sync'].map((end) => `/cdi/integrations/${BRAZE_ID}/${end}`);

  for (const [path, method] of [['/cdi/integrations'], [jobs], [start, 'POST'], ['/other']]) {
    for (const token of ['', `${TOKEN}x`])
      expect(await call(path, { method, token })).toMatchObject({ status: 401, message: 'Invalid API key' });
  }
  expect(await call('/cdi/integrations?cursor=x')).toMatchObject({ status: 400, message: 'Invalid cursor' });
  expect(await call(jobs.replace(BRAZE_ID, 'x'))).toMatchObject({ status: 400, message: 'Invalid integration ID' });
  expect(await call(start.replace('abcd', 'ffff'), { method: 'POST' })).toMatchObject({
    status: 404,
    message: 'Integration not found',
  });

  await world.client.runAndWait(sync.name);
  for (let file = 0; file < 10; file++) await sync.upload(`${file}.json`, `${rows(2)}{"payload":{}}\n`);
  const stall = world.stallAfter(0);
  expect(await call(start, { method: 'POST' })).toMatchObject({ status: 202, message: 'success' });
  await stall.reached;
  expect(await call(start, { method: 'POST' })).toMatchObject({ status: 429, message: 'Another job is in progress' });
  expect((await call(jobs)).results[0]).toMatchObject({ job_status: 'running', sync_finish_time: null });
  stall.release();
  await sync.ended(10);
  await sync.upload('bad.csv', 'no,such\ncolumns,here\n');
  await world.client.runAndWait(sync.name);

  const first = await call(jobs);
  expect(first.results.map((job) => job.job_status)).toEqual(['error', ...Array(9).fill('partial')]);
  const second = await call(/^<(.*)>; rel="next"$/.exec(first.link)[1]);
  const time = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(second).toEqual({
    status: 200,
    message: 'success',
    link: expect.stringMatching(/^<[^,]*>; rel="prev"$/),
    results: [
      {
        job_status: 'partial',
        sync_start_time: time,
        sync_finish_time: time,
        last_timestamp_synced: time,
        rows_synced: 2,
        rows_failed_with_errors: 1,
      },
    ],
  });
  expect((await call('/cdi/integrations')).results).toEqual([
    {
      integration_id: BRAZE_ID,
      app_group_id: 'braze',
      integration_name: sync.name,
      integration_type: 'attributes',
      integration_status: 'active',
      contact_emails: 'data@example.com',
      last_updated_at: time,
      warehouse_type: 'azure-blob',
      last_job_start_time: time,
      last_job_status: 'error',
      next_scheduled_run: expect.stringContaining('-01-01T00:00:00'),
    },
  ]);
  await world.client.pause(sync.name);
  expect(await call(start, { method: 'POST' })).toMatchObject({
    status: 409,
    message: expect.stringContaining('paused'),
  });
});
