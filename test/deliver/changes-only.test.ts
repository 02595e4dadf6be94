import * as fc from 'fast-check';
import { test as base, expect, vi } from 'vitest';
import { openLedger } from '../../src/ledger/ledger.ts';
import { startBraze } from '../../standins/braze/index.ts';
import { load } from '../support/pipeline.ts';

const DAY_MS = 86_400_000;

async function openSite() {
  const [braze, ledger] = await Promise.all([startBraze(), openLedger(':memory:', { create: false })]);
  const sent = [];
  braze.onApplied = ({ kind, object }) => kind === 'attributes' && sent.push(JSON.parse(JSON.stringify(object)));
  return {
    braze,
    ledger,
    /** The run, with what reached Braze during it. */
    async send(rows, { to, ...options } = {}) {
      return {
        ...(await load(braze, ledger, rows, { to: { changesOnly: true, ...to }, ...options })),
        sent: sent.splice(0),
      };
    },
    remove: (rows, options) => load(braze, ledger, rows, { to: { dataType: 'user-deletes' }, ...options }),
    close: () => Promise.all([braze.close(), ledger.close()]),
  };
}

const test = base.extend({
  site: async ({ onTestFinished }, use) => {
    const site = await openSite();
    onTestFinished(() => vi.useRealTimers());
    await use(site);
    await site.close();
  },
});

const user = (payload, id = 'u') => ({ external_id: id, payload });
const object = (members, id = 'u') => ({ external_id: id, ...members });
const passTime = (ms) => vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + ms, shouldAdvanceTime: true });

test('gold, null, null, absent, gold: set, unset, nothing, nothing, set', async ({ site }) => {
  const tiers = ['gold', null, null, undefined, 'gold'];
  const run = await site.send(tiers.map((tier) => user({ tier })));
  expect(run.sent).toEqual([object({ tier: 'gold' }), object({ tier: null }), object({ tier: 'gold' })]);
  expect(run).toMatchObject({ delivered: 3, unchanged: 2, dataPoints: { sent: 3, saved: 1 } });
});

test('only the attribute that changed is sent, exactly, and control keys stay', async ({ site }) => {
  const line = (title, big) =>
    `{"alias_name":"a","alias_label":"l","payload":{"name":"George","title":"${title}","big":${big},"n":"1"}}`;
  await site.send(line('engineer', '9007199254740992'));
  await site.send(line('senior engineer', '9007199254740993').replace('"1"', '1'));
  expect(site.braze.requests.at(-1).body).toBe(
    '{"attributes":[{"user_alias":{"alias_name":"a","alias_label":"l"},"_update_existing_only":false,"title":"senior engineer","big":9007199254740993,"n":1}]}',
  );
});

test('operators and merges are always sent, and what they touch is no longer known', async ({ site }) => {
  const plain = user({ visits: 1, home: { city: 'Oslo' } });
  await site.send([plain]);
  for (const payload of [{ visits: { inc: 1 } }, { _merge_objects: true, home: { zip: '0150' } }])
    expect((await site.send([user(payload), user(payload)])).sent).toEqual([object(payload), object(payload)]);
  expect((await site.send([plain, plain])).sent).toEqual([object(plain.payload)]);
});

test('a row is not remembered if Braze refused it, may have skipped it, or found its user by email', async ({
  site,
}) => {
  const rows = [
    user({ a: 1 }, 'blocked'),
    user({ a: 1, _update_existing_only: true }),
    { email: 'a@example.com', payload: { a: 1 } },
  ];
  site.braze.blockedIds.add('blocked');
  await site.send(rows);
  site.braze.blockedIds.clear();
  expect(await site.send(rows)).toMatchObject({ delivered: 3, unchanged: 0 });
});

test('a key that a payload has twice ends with its last value', async ({ site }) => {
  await site.send([user({ a: 2 })]);
  await site.send([user('{"a":1,"a":2}'), user({ a: 2 })]);
  expect(site.braze.profiles.find({ external_id: 'u' }).attributes).toEqual({ a: 2 });
});

test('a new email address sends its subscription state again', async ({ site }) => {
  const subscribed = (email) => user({ email, email_subscribe: 'opted_in', a: 1 });
  await site.send([subscribed('old@example.com')]);
  expect(await site.send([subscribed('new@example.com')])).toMatchObject({
    sent: [object({ email: 'new@example.com', email_subscribe: 'opted_in' })],
    dataPoints: { sent: 1, saved: 1 },
  });
});

test("state is the destination's: another sync's write counts, and another workspace knows nothing", async ({
  site,
}) => {
  await site.send([user({ tier: 'gold' })]);
  const plain = await site.send([user({ tier: 'gold' }), user({ tier: 'silver' })], { to: { changesOnly: false } });
  expect(plain.delivered).toBe(2);
  expect((await site.send([user({ tier: 'gold' })])).delivered).toBe(1);
  site.braze.apiKeys.set('other', 'all');
  for (const connection of [{ workspace: 'staging' }, { apiKey: 'other' }])
    expect((await site.send([user({ tier: 'gold' })], { connection })).delivered).toBe(1);
});

test('a delete clears the user under any identifier, and nothing is trusted while it may still land', async ({
  site,
}) => {
  const rows = [user({ a: 1 }, 'x'), user({ a: 1 }, 'y')];
  await site.send(rows);
  await site.remove([{ external_id: 'x' }]);
  for (let again = 0; again < 2; again++) expect((await site.send(rows)).sent).toEqual([object({ a: 1 }, 'x')]);
  passTime(360_000);
  await site.send(rows);
  expect((await site.send(rows)).sent).toEqual([]);
  await site.remove([{ braze_id: site.braze.profiles.find({ external_id: 'y' }).braze_id }]);
  expect((await site.send(rows)).sent).toContainEqual(object({ a: 1 }, 'y'));
});

test('of two runs that write one user at once, neither is remembered', async ({ site }) => {
  const [arrived, gate] = [Promise.withResolvers(), Promise.withResolvers()];
  site.braze.intercept = async ({ body }) => {
    if (!body.includes('slow')) return;
    arrived.resolve();
    await gate.promise;
  };
  const slow = site.send([user({ tier: 'slow' })]);
  await arrived.promise;
  await site.send([user({ tier: 'quick' })]);
  gate.resolve();
  await slow;
  expect((await site.send([user({ tier: 'quick' }), user({ tier: 'quick' })])).sent).toEqual([
    object({ tier: 'quick' }),
  ]);
});

test('digests expire between half of refreshAfter and all of it, spread over the users, and are then pruned', async ({
  site,
}) => {
  const rows = Array.from({ length: 6000 }, (_, n) => user({ a: 1 }, `u${n}`));
  const sentAfter = async (days) => {
    passTime(days * DAY_MS);
    return (await site.send(rows, { to: { refreshAfter: '8d' }, resendWindow: 25_000 })).delivered;
  };
  await sentAfter(0);
  expect(await sentAfter(3.9)).toBe(0);
  const first = await sentAfter(2.1);
  expect(first / rows.length).toBeCloseTo(0.5, 1);
  expect(await sentAfter(2.1)).toBe(rows.length - first);

  await Array.fromAsync(site.ledger.memories.prune(Date.now() + 7 * DAY_MS));
  expect(await sentAfter(0)).toBe(first);
});

test('forget removes a user by external ID or alias name, and no other', async ({ site }) => {
  const rows = [
    user({ a: 1 }, 'ann'),
    user({ a: 1 }, 'anna'),
    { alias_name: 'ann', alias_label: 'l', payload: { a: 1 } },
  ];
  await site.send(rows);
  expect(await site.ledger.memories.forget('ann')).toBe(2);
  expect(await site.send(rows)).toMatchObject({ delivered: 2, unchanged: 1 });
});

const value = fc.constantFrom(
  'gold',
  'silver',
  1,
  '1',
  null,
  true,
  ['a'],
  { add: ['b'] },
  { remove: ['a'] },
  { x: 1 },
  { y: 2 },
);
const payload = fc.record(
  { a: value, b: value, c: fc.constant(1), _merge_objects: fc.constantFrom(true, false, false) },
  { requiredKeys: [] },
);
const id = fc.constantFrom('u1', 'u2', 'u3', 'u4');
const crashes = fc.array(fc.nat(25), { maxLength: 3 });
const file = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      rows: fc.array(fc.record({ external_id: id, payload }), { maxLength: 25, size: 'max' }),
      crashes,
      changesOnly: fc.constantFrom(true, true, true, false),
    }),
  },
  { weight: 1, arbitrary: fc.record({ deletes: fc.array(fc.record({ external_id: id }), { maxLength: 2 }), crashes }) },
  { weight: 1, arbitrary: fc.record({ minutes: fc.constant(6) }) },
);

test("Braze's final state is the same with and without changesOnly, crashes included", async ({ onTestFinished }) => {
  onTestFinished(() => vi.useRealTimers());
  let saved = 0;
  const stateOf = ({ profiles }) =>
    Object.fromEntries(profiles.all().map(({ external_id, attributes }) => [external_id, { ...attributes }]));
  await fc.assert(
    fc.asyncProperty(fc.array(file, { maxLength: 10, size: 'max' }), async (files) => {
      const [site, plain] = await Promise.all([openSite(), startBraze()]);
      for (const { rows, deletes, crashes, changesOnly, minutes } of files) {
        if (minutes) passTime(minutes * 60_000);
        else if (deletes)
          await Promise.all([
            site.remove(deletes, { crashes }),
            load(plain, undefined, deletes, { to: { dataType: 'user-deletes' } }),
          ]);
        else {
          const [run] = await Promise.all([
            site.send(rows, { crashes, to: { changesOnly } }),
            load(plain, undefined, rows),
          ]);
          expect(run.delivered + run.unchanged).toBe(rows.length);
          saved += run.dataPoints?.saved ?? 0;
        }
        expect(stateOf(site.braze)).toEqual(stateOf(plain));
      }
      await Promise.all([site.close(), plain.close()]);
    }),
    { seed: 6, numRuns: 40 },
  );
  expect(saved).toBeGreaterThan(100);
});
