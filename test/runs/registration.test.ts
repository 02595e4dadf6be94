import { expect, test } from 'vitest';
import { clockLead, isOlderThanSync } from '../../src/runs/registration.ts';

const inSeconds = (time) => Math.floor(time / 1000) * 1000;

test.each([0, 1500, -1500, 3_600_250, -3_600_250])(
  'with Azure %i ms ahead, no file from after the start is older, but one from 3 s before is',
  (lead) => {
    for (let startedAt = 1e12; startedAt < 1e12 + 1000; startedAt += 50) {
      for (const sentAt of [startedAt + 10, startedAt + 950, startedAt + 60_400]) {
        const takesFrom = startedAt + clockLead(inSeconds(sentAt + 10 + lead), sentAt, sentAt + 20);
        const isOlder = (writtenAt) => isOlderThanSync(inSeconds(writtenAt + lead), {}, { takesFrom });
        expect([isOlder(startedAt), isOlder(startedAt - 3000)]).toEqual([false, true]);
      }
    }
  },
);
