import { expect, test } from 'vitest';
import { MISHAPS } from '../../scripts/chaos/mishaps.ts';
import { runStorm } from '../../scripts/chaos/storm.ts';
import { Tally } from '../../scripts/chaos/tally.ts';
import { judge } from '../../scripts/chaos/verdict.ts';

test('a short chaos run loses nothing', { timeout: 420_000 }, async () => {
  // A freeze takes long, and has a test of its own.
  const mishaps = Object.keys(MISHAPS).filter((name) => name !== 'freeze');
  const { figures, broken } = await runStorm({ seed: 1, files: 20, rows: 100_000, rounds: 1, mishaps, minutes: 5 });
  expect(broken).toEqual([]);
  expect(figures).toMatchObject({ arrived: 99_899, rejected: 101, lost: 0, messagesLeft: 0 });
  expect(figures.repeats).toBeGreaterThan(0);
});

test('the count notices each kind of harm', () => {
  const file = { sync: 'events', name: 'f', firstSerial: 900, rows: 200 };
  const good = Array.from({ length: 200 }, (_, n) => 900 + n).filter((serial) => serial !== 997);
  function verdictOn(serials, run) {
    const tally = new Tally(1100);
    for (const serial of serials) tally.noteArrival({ serial });
    const runs = [{ file: 'f', status: 'partial', read: 200, delivered: 199, rejected: 1, resent: 0, ...run }];
    return judge([file], tally, runs).broken.join();
  }
  expect(verdictOn(good)).toBe('');
  expect(verdictOn(good.slice(1))).toContain('1 rows were lost');
  expect(verdictOn([...good, 997])).toContain('1 bad rows arrived');
  expect(verdictOn([...good, 1099])).toContain('1 rows were repeated, and resent is 0');
  expect(verdictOn([...good, 1099], { resent: 1 })).toContain('0 crashes repeated 1 rows');
  expect(verdictOn([1000, ...good])).toContain('1 rows overtook');
  expect(verdictOn([...good, 900])).toContain('1 users ended on');
  expect(verdictOn(good, { status: 'running' })).toContain('needs one partial run');
});
