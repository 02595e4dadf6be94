import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { startBraze } from '../../standins/braze/index.ts';
import { load } from '../support/pipeline.ts';

const users = fc.array(fc.oneof(fc.nat(5), fc.nat(500), fc.constant('broken'), fc.constant('blocked')), {
  maxLength: 400,
  size: 'max',
});
const crashes = fc.array(fc.nat(30), { maxLength: 4 });
const windows = fc.constantFrom(1, 10, 100, 5000);

async function deliverEvents(ids, options) {
  const braze = await startBraze();
  braze.blockedIds.add('blocked');
  const payloadOf = (id, row) =>
    id === 'broken' ? '{' : { name: 'seen', time: '2026-01-01T00:00:00Z', properties: { row } };
  const rows = ids.map((id, index) => ({ external_id: String(id), payload: payloadOf(id, index + 1) }));
  const run = await load(braze, undefined, rows, { to: { dataType: 'events' }, ...options });
  await braze.close();
  const arrivals = braze.profiles.all().map(({ events }) => events.map(({ properties }) => properties.row));
  const numbers = (isBad) => ids.flatMap((id, index) => ((typeof id === 'string') === isBad ? index + 1 : []));
  return { run, arrivals, overlaps: braze.overlaps, good: numbers(false), bad: numbers(true) };
}

const ascending = (numbers) => [...numbers].sort((a, b) => a - b);

test('whatever the crashes, each row arrives or is rejected, in order per user, with repeats within the bound', async () => {
  await fc.assert(
    fc.asyncProperty(users, crashes, windows, async (ids, crashes, resendWindow) => {
      const { run, arrivals, overlaps, good, bad } = await deliverEvents(ids, { crashes, resendWindow });
      expect(ascending(new Set(arrivals.flat()))).toEqual(good);
      expect(ascending(run.rejects.map(({ row }) => row))).toEqual(bad);
      expect(run).toMatchObject({
        delivered: good.length,
        rejected: bad.length,
        inDoubt: [],
        position: { row: ids.length },
      });
      for (const ofUser of arrivals) expect([...new Set(ofUser)]).toEqual(ascending(new Set(ofUser)));
      expect(overlaps).toBe(0);
      expect(arrivals.flat().length - good.length).toBeLessThanOrEqual(run.resent);
      expect(run.resent).toBeLessThanOrEqual(crashes.length * resendWindow);
    }),
    { seed: 4, numRuns: 40 },
  );
});

test('with onDoubt: reject no row arrives twice, and each that did not arrive is a reject', async () => {
  await fc.assert(
    fc.asyncProperty(users, crashes, windows, async (ids, crashes, resendWindow) => {
      const { run, arrivals } = await deliverEvents(ids, { crashes, resendWindow, onDoubt: 'reject' });
      expect(arrivals.flat()).toHaveLength(new Set(arrivals.flat()).size);
      expect(new Set([...arrivals.flat(), ...run.rejects.map(({ row }) => row)]).size).toBe(ids.length);
      expect(run).toMatchObject({
        resent: 0,
        rejected: run.rejects.length,
        delivered: ids.length - run.rejects.length,
      });
    }),
    { seed: 5, numRuns: 30 },
  );
});
