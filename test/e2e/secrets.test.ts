import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { freePort } from '../../standins/listen.ts';
import { startWebhook } from '../../standins/webhook.ts';
import { createDatabase } from '../support/database.ts';
import { eventually, test } from '../support/world.ts';

const CELL = 'privatecell';

test('no secret and no row reaches history, logs, notices, metrics, the API or the CLI', async ({ world }) => {
  const webhook = await startWebhook();
  world.cleanups.push(webhook.close);
  const withPassword = (url, password) =>
    Object.assign(new URL(url), { username: new URL(url).username || 'u', password }).href;
  const database = await createDatabase();
  const databasePassword = new URL(database).password || 'database-password';
  const [port, apiPort, token] = [await freePort(), await freePort(), 'api-token-of-some-length'];
  const secrets = [
    world.braze.apiKey,
    world.azurite.key,
    new URL(webhook.url).pathname,
    token,
    'smtp-password',
    'hash-salt',
    `:${databasePassword}@`,
  ];

  world.env = { HEADGATE_LOG_LEVEL: 'trace', WEBHOOK: webhook.url, SALT: 'hash-salt', TOKEN: token };
  await writeFile(join(world.folder, 'braze-key'), `${world.braze.apiKey}\n`);
  world.config.ledger = withPassword(database, databasePassword);
  world.config.smtp.url = withPassword(world.smtp.url, 'smtp-password');
  Object.assign(world.config, { monitoring: { port }, api: { port: apiPort, token: '${TOKEN}' } });
  Object.assign(world.config.destinations.braze, { apiKey: '${file:braze-key}', hashSalt: '${SALT}' });
  world.config.destinations.pg = { type: 'postgres', url: world.config.ledger };
  const notify = { webhook: '${WEBHOOK}', waitingFor: '0s', success: true };
  const sync = await world.addSync('braze', {
    notify,
    to: { payload: 'columns' },
    fields: { ssn: { mask: 'hash' }, age: { type: 'integer' } },
  });
  const table = await world.addSync('table', {
    notify,
    to: { destination: 'pg', dataType: undefined, table: 'people' },
    fields: { age: { type: 'integer' } },
  });
  const up = world.spawn('up');
  await up.printed(`${table.name} is active`);

  // Braze quotes what it was sent, first in an outage and then in a refusal of the key.
  let status = 500;
  world.braze.intercept = ({ body, headers }) =>
    status && { status, body: { message: `${headers.authorization} ${body}` } };
  world.braze.blockedIds.add(`${CELL}-blocked`);
  const file = ['external_id,ssn,age', `${CELL},${CELL},1`, `${CELL}-blocked,,2`, `u3,,${CELL}`, `${CELL},1,2,3`].join(
    '\n',
  );
  for (const each of [sync, table]) await each.upload('people.csv', file);
  await sync.waitingFor('server_error');
  status = 401;
  await sync.waitingFor('invalid_api_key');
  const whileWaiting = await Promise.all([world.cli('status'), world.cli('check')]);
  const waitingHistories = await histories(world);
  status = undefined;
  await sync.upload('broken.json', `[{"external_id":"u1","ssn":"${CELL}"} ${CELL}`);
  await sync.upload('headless.csv', `${CELL},${CELL}\n${CELL},2\n`);
  await sync.queue.sendMessage(`${CELL} is no event`);
  await Promise.all([sync.ended(3), table.ended()]);
  await eventually(async () => expect((await sync.status()).foreignMessages).toHaveLength(1));
  expect(JSON.stringify(await sync.rejects())).toContain(CELL);

  const get = async (url) => (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).text();
  const outputs = {
    metrics: await get(`http://127.0.0.1:${port}/metrics`),
    api: await get(`http://127.0.0.1:${apiPort}/cdi/integrations`),
    cli: JSON.stringify([
      ...whileWaiting,
      await sync.cli('runs'),
      await world.cli('azure', 'setup', sync.name),
      await world.cli('stop'),
    ]),
    history: waitingHistories + (await histories(world)),
    mail: JSON.stringify(world.smtp.mail),
    webhook: webhook.texts.join(),
    log: JSON.stringify(await up.end()),
  };
  for (const [where, text] of Object.entries(outputs)) {
    expect(text, where).toContain(sync.name);
    for (const secret of [CELL, ...secrets]) {
      const at = text.indexOf(secret);
      expect.soft(at < 0 ? '' : text.slice(Math.max(0, at - 200), at + 50), where).toBe('');
    }
  }
});

/** Of every run of every workflow, with the heartbeats and failures of activities in flight. */
async function histories(world) {
  const listed = JSON.parse(
    await world.temporal('workflow', 'list', '--query', `TaskQueue='${world.id}'`, '-o', 'json'),
  );
  const texts = [];
  for (const { execution } of listed) {
    const which = ['--workflow-id', execution.workflowId, '--run-id', execution.runId, '-o', 'json'];
    texts.push(...(await Promise.all(['show', 'describe'].map((verb) => world.temporal('workflow', verb, ...which)))));
  }
  return texts.join().replace(/"data": "([^"]*)"/g, (_, data) => Buffer.from(data, 'base64').toString());
}
