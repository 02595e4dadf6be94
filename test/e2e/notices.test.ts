import { expect } from 'vitest';
import { startWebhook } from '../../standins/webhook.ts';
import { eventually, rows, test } from '../support/world.ts';

const BAD_ROW = '{"payload":{}}\n';

async function webhookOf(world) {
  const webhook = await startWebhook();
  world.cleanups.push(webhook.close);
  return webhook;
}

function occurrences(texts, phrase) {
  return texts.join('\n').split(phrase).length - 1;
}

test("one channel's outage neither blocks nor repeats the other", async ({ world }) => {
  const webhook = await webhookOf(world);
  const sync = await world.running({ notify: { webhook: webhook.url } });
  const mailed = () => world.smtp.mail.map(({ text }) => text);

  await world.smtp.close();
  await sync.upload('<!channel> `a`.json', rows(1) + BAD_ROW);
  await sync.waitingFor('smtp_failed');
  await eventually(() => expect(webhook.texts).toHaveLength(1));
  expect(webhook.texts[0]).toContain("main/&lt;!channel&gt; 'a'.json loaded with 1 of 2 rows rejected");

  webhook.status = 500;
  await world.smtp.restart();
  await sync.upload('b.json', rows(1) + BAD_ROW);
  const { message } = await sync.waitingFor('webhook_failed');
  expect(message).toContain('HTTP 500');
  expect(message).not.toContain('/services/');
  await eventually(() => expect(mailed().join()).toContain('File: main/b.json'));

  webhook.status = 200;
  await eventually(async () => expect((await sync.status()).waitingFor).toEqual([]));
  for (const texts of [webhook.texts, mailed()]) expect(occurrences(texts, 'File: main/')).toBe(2);
});

test('silence, a lasting wait, and the end of each are told once', async ({ world }) => {
  const webhook = await webhookOf(world);
  const quiet = await world.addSync('quiet', {
    notify: { emails: [], webhook: webhook.url, noFileFor: '4s', recovery: true },
  });
  const stuck = await world.addSync('stuck', {
    to: { dataType: 'canvas-triggers', canvasId: 'welcome' },
    notify: { waitingFor: '1s', recovery: true },
  });
  world.braze.canvases.set('welcome', 'paused');
  world.braze.profiles.add({ external_id: 'u1' });
  await world.up();

  await stuck.upload('a.csv', 'EXTERNAL_ID,PROPERTIES\nu1,{}\n');
  await world.mail(1);
  await world.client.pause(stuck.name);
  await eventually(() => expect(webhook.texts).toEqual([expect.stringContaining('no file has come')]));
  await quiet.upload('a.json', rows(1));
  await eventually(() => expect(webhook.texts[1]).toContain('files are coming again'));

  await world.client.resume(stuck.name);
  await world.mail(2);
  world.braze.canvases.set('welcome', 'active');
  const subjects = (await world.mail(3)).map(({ subject }) => subject.split(': ')[1]);
  // The pause cut the first wait short, which is no recovery.
  expect(subjects).toEqual([expect.stringMatching(/^waiting/), subjects[0], 'is no longer waiting']);
  await eventually(() => expect(occurrences(webhook.texts, 'no file has come')).toBe(2));
});

test('notify.rejected and notify.success choose which runs are told of', async ({ world }) => {
  const settings = {
    never: { rejected: false },
    rows: { rejected: 2 },
    share: { rejected: '20%' },
    all: { success: true },
  };
  const syncs = [];
  for (const [label, notify] of Object.entries(settings)) syncs.push(await world.addSync(label, { notify }));
  await world.up();
  await Promise.all(
    syncs.map(async (sync) => {
      for (const bad of [0, 2, 3]) await sync.upload(`${bad}.json`, rows(10 - bad) + BAD_ROW.repeat(bad));
      await sync.ended(3);
      // Stopping empties the outbox.
      await world.client.stop(sync.name);
    }),
  );
  const told = world.smtp.mail.flatMap(({ text }) => text.match(/(?<=File: ).*/g));
  expect(told.sort()).toEqual(['all/0.json', 'all/2.json', 'all/3.json', 'rows/3.json', 'share/3.json']);
});
