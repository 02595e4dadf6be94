import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base, describe, expect, vi } from 'vitest';
import { NO_PROGRESS } from '../../src/deliver/progress.ts';
import { openLedger } from '../../src/ledger/ledger.ts';
import { FOREIGN, NO_RUN } from '../../src/ledger/messages.ts';
import { deleteMessages, receiveEvents } from '../../src/runs/intake.ts';
import { createDatabase } from '../support/database.ts';

const HOUR = 3_600_000;
const PROBLEM = { code: 'down', message: 'It is down.' };
const SYNC = { state: 'active', beganAt: 1, takesFrom: 1, container: 'c', folder: '', queue: 'q', destination: 'd' };
const NOTIFIED = { name: 's', notify: { channels: ['mail'] } };

const file = (name, modifiedAt = Date.UTC(2026, 0), etag = 'v1') => ({ name, etag, modifiedAt });
const reject = (row, code = 'bad') => ({
  row,
  code,
  message: 'Bad.',
  raw: `nul \0, lone \ud800, é ${row}`,
  cells: null,
});
const ids = (items) => items.map(({ id }) => id);

async function running(ledger, ...files) {
  const runs = await ledger.runs.queue('s', 'event', files);
  await ledger.leases.offer(runs);
  return runs;
}

describe.each(['SQLite', 'PostgreSQL'])('%s', (engine) => {
  const test = base.extend({
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's dependencies from this pattern.
    open: async ({}, use) => {
      const folder = await mkdtemp(join(tmpdir(), 'headgate-ledger-'));
      const location = engine === 'SQLite' ? join(folder, 'ledger.db') : await createDatabase();
      const opened = [];
      await use(async () => {
        const ledger = await openLedger(location, { create: true });
        opened.push(ledger);
        return ledger;
      });
      await Promise.all(opened.map((ledger) => ledger.close()));
      await rm(folder, { recursive: true });
    },
    ledger: async ({ open }, use) => {
      const ledger = await open();
      await ledger.syncs.begin({ name: 's', ...SYNC });
      await use(ledger);
    },
  });

  const rivals = (open, count) => Promise.all(Array.from({ length: count }, open));

  test('workers that start together find one ledger', async ({ open }) => {
    const all = await rivals(open, 3);
    expect(new Set(ids(all)).size).toBe(1);
  });

  test('a transaction that throws leaves nothing', async ({ ledger }) => {
    const failing = ledger.changeHistory('s', async (tx) => {
      await tx.runs.queue('s', 'event', [file('a')]);
      throw new Error('no');
    });
    await expect(failing).rejects.toThrow('no');
    expect(await ledger.runs.find('s')).toEqual([]);
    expect((await ledger.syncs.get('s')).revision).toBe(0);
  });

  test('runs keep long names and large numbers, and are found in order', async ({ ledger }) => {
    const name = String.fromCodePoint(
      ...randomBytes(1024)
        .values()
        .map((byte) => 0x4e00 + byte),
    );
    const queued = await ledger.runs.queue('s', 'listing', [
      { ...file(name), size: 2 ** 42 },
      ...Array.from({ length: 1200 }, (_, n) => file(`f${n}`)),
    ]);
    await ledger.versions.record('s', [{ file: file(name), sighting: 'listing', runId: queued[0] }]);
    await ledger.versions.record('s', [{ file: { ...file(name), size: 5 }, sighting: 'event', runId: queued[0] }]);
    expect(ids(await ledger.runs.find('s'))).toEqual(queued);
    expect(await ledger.runs.find('s', { file: name })).toMatchObject([
      { file: name, size: 2 ** 42, progress: NO_PROGRESS },
    ]);
    expect(await ledger.runs.countByStatus('s')).toEqual({ queued: 1201 });
    expect((await ledger.versions.of('s', [name, 'other'])).get(name)).toMatchObject([{ sighting: 'event', size: 5 }]);
    expect(await ledger.runs.update(queued[0], { status: 'success' }, { statuses: ['running'] })).toBe(false);
  });

  test('a newer file counts once it has sent something', async ({ ledger }) => {
    const [old, twin] = await running(ledger, file('a', 1000), file('b', 1000));
    await ledger.runs.update(twin, { status: 'failed', startedAt: 1 });
    expect(await ledger.runs.startedAnyNewerThan('s', 1000, old)).toBe(false);
    await ledger.runs.update(twin, { progress: { ...NO_PROGRESS, delivered: 1 } });
    expect(await ledger.runs.startedAnyNewerThan('s', 1000, old)).toBe(true);
    expect(await ledger.runs.startedAnyNewerThan('s', 1000, twin)).toBe(false);
    expect(await ledger.runs.startedAnyNewerThan('s', 999)).toBe(true);
  });

  test('one of many gets a lease, and loses it only once it has run out', async ({ ledger, open }) => {
    const [id] = await running(ledger, file('a'));
    const all = await rivals(open, 5);
    const winners = (await Promise.all(all.map((one, n) => one.leases.acquire(id, `w${n}`, HOUR)))).filter(Boolean);
    expect(winners).toHaveLength(1);
    const [{ leaseOwner }] = winners;
    expect(await ledger.leases.countLive('s')).toBe(1);
    expect(await ledger.leases.renew(id, leaseOwner, 0)).toBe('running');
    await vi.waitFor(async () => expect(await ledger.leases.acquire(id, 'next', HOUR)).toBeDefined());
    expect(await ledger.leases.renew(id, leaseOwner, HOUR)).toBeUndefined();
  });

  test('contenders come oldest file first, and a dismissed run counts while its lease lasts', async ({ ledger }) => {
    const [newer, older] = await ledger.runs.queue('s', 'event', [file('c', 3), file('b', 2), file('d', 4)]);
    const [first] = await running(ledger, file('a', 1));
    await ledger.leases.acquire(first, 'w', HOUR);
    await ledger.runs.update(first, { status: 'dismissed' });
    expect(await ledger.leases.contenders('s', 2)).toMatchObject([
      { id: first, status: 'running', busy: true },
      { id: older, status: 'queued', busy: false },
      { id: newer },
    ]);
    await ledger.runs.update(first, { leaseUntil: 0 });
    expect(ids(await ledger.leases.contenders('s', 2))).toEqual([older, newer]);
  });

  test('bookings of one budget never overlap, and a hold puts off the next', async ({ ledger, open }) => {
    const all = await rivals(open, 3);
    const starts = await Promise.all([...all, ...all].map((one) => one.budgets.book('k', HOUR)));
    expect(starts.map((ms) => Math.abs(Math.round(ms / HOUR))).sort()).toEqual([0, 1, 2, 3, 4, 5]);
    await ledger.budgets.block('k', 0.5);
    await ledger.budgets.block('other', 9 * HOUR);
    expect(Math.round((await ledger.budgets.book('k', 1)) / HOUR)).toBe(6);
    expect(Math.round((await ledger.budgets.book('other', 1)) / HOUR)).toBe(9);
  });

  test('rejects keep any text, are stored once, replayed once, and pruned unless their run failed', async ({
    ledger,
  }) => {
    const [partial, failed] = await running(ledger, file('a'), file('b'));
    const many = Array.from({ length: 1100 }, (_, n) => reject(n + 1, n < 100 ? 'rare' : 'bad'));
    for (const run of [partial, partial]) await ledger.rejects.add(run, many);
    await ledger.rejects.add(failed, [reject(7), reject(2 ** 33)]);
    expect(await Array.fromAsync(ledger.rejects.list('s', { run: partial }))).toMatchObject(many);
    const keys = [1, 2].map((row) => ({ run: partial, row }));
    expect([await ledger.rejects.markReplayed(keys, 'r'), await ledger.rejects.markReplayed(keys, 'r')]).toEqual([
      2, 0,
    ]);
    expect(await ledger.rejects.countByCode(partial)).toEqual([
      { code: 'bad', count: 1000 },
      { code: 'rare', count: 98 },
    ]);
    expect(await ledger.rejects.countReplayed(partial)).toBe(2);

    await ledger.runs.update(partial, { status: 'partial' });
    await ledger.runs.update(failed, { status: 'failed' });
    expect(await ledger.rejects.prune(Date.now() - HOUR)).toBe(false);
    expect(await ledger.rejects.prune(Date.now() + HOUR)).toBe(true);
    expect(await ledger.rejects.countByCode(partial)).toEqual([]);
    expect(await ledger.rejects.withdraw(failed)).toEqual([7, 2 ** 33]);
  });

  test('a message may be deleted once all its runs have loaded, and only by its newest receipt', async ({ ledger }) => {
    const [a, b] = await running(ledger, file('a'), file('b'));
    const messages = { both: [a, b], one: [a], junk: [FOREIGN], ignored: [NO_RUN] };
    for (const [id, runs] of Object.entries(messages)) await ledger.messages.add('s', { id, receipt: 'old' }, runs);
    const deletable = async (run) => ids(await ledger.messages.deletable('s', run)).sort();
    await ledger.runs.update(a, { status: 'partial' });
    await ledger.runs.update(b, { status: 'failed' });
    expect([await deletable(), await deletable(a)]).toEqual([['ignored', 'one'], ['one']]);
    await ledger.messages.handOver(b, a);
    expect(await ledger.messages.dismiss('s', 'junk')).toBe(true);
    const all = await ledger.messages.deletable('s');
    expect(all).toHaveLength(4);
    expect(await ledger.messages.refresh('s', { id: 'one', receipt: 'new' })).toBe(true);
    await ledger.messages.remove('s', all);
    expect(await deletable()).toEqual(['one']);
  });

  test('receiving and deleting the same messages in opposite orders is no deadlock', async ({ ledger, open }) => {
    const [receiver, deleter] = await rivals(open, 2);
    const messages = Array.from({ length: 32 }, (_, n) => ({ id: `m${n + 10}`, receipt: 'r', events: [] }));
    const queue = { receive: async () => messages.toReversed(), delete: async () => {} };
    const context = { sync: NOTIFIED, source: { kind: 'files', queue } };
    for (let round = 0; round < 3; round++) {
      await ledger.messages.remove('s', messages);
      for (const message of messages) await ledger.messages.add('s', message, [NO_RUN]);
      const both = [
        receiveEvents({ ...context, ledger: receiver }, queue),
        deleteMessages({ ...context, ledger: deleter }),
      ];
      expect(await Promise.allSettled(both)).toMatchObject([{ status: 'fulfilled' }, { status: 'fulfilled' }]);
    }
  });

  test('memories are replaced, forgotten by name and pruned by age', async ({ ledger }) => {
    const memory = (subject, byte, expiresAt = 2000) => ({
      space: 'w',
      kind: 'id',
      subject,
      expiresAt,
      entry: Buffer.of(byte),
    });
    await ledger.memories.put([memory('kept', 1), memory('forgotten', 1), memory('old', 1, 999)]);
    await ledger.transaction(async (tx) => {
      await tx.memories.lock('w');
      await tx.memories.put([memory('kept', 255)]);
    });
    expect(await ledger.memories.forget('forgotten')).toBe(1);
    await Array.fromAsync(ledger.memories.prune(1000));
    const left = await ledger.memories.get('w', 'id', ['kept', 'forgotten', 'old']);
    expect([...left].map(([subject, entry]) => [subject, ...entry])).toEqual([['kept', 255]]);
  });

  test("a field's concealment changes only to a drop", async ({ ledger }) => {
    await ledger.concealments.add('s', new Map(Object.entries({ a: 'mask 1', b: 'mask 1', c: 'drop' })));
    await ledger.concealments.add('s', new Map(Object.entries({ a: 'mask 2', b: 'drop', c: 'mask 1' })));
    expect(Object.fromEntries(await ledger.concealments.of('s'))).toEqual({ a: 'mask 1', b: 'drop', c: 'drop' });
  });

  test('a wait keeps its beginning, is told of once, and is not ended by another run', async ({ ledger }) => {
    await ledger.waits.note('s', 'destination', PROBLEM, false, 'stuck');
    const [wait] = await ledger.waits.of('s');
    await ledger.waits.note('s', 'destination', { ...PROBLEM, code: 'other' }, true, 'stuck');
    await ledger.waits.clear('s', ['destination'], 'fine');
    expect(await ledger.waits.of('s')).toEqual([{ ...wait, code: 'other', urgent: 1 }]);
    expect([await ledger.waits.markAlerted(wait), await ledger.waits.markAlerted(wait)]).toEqual([true, false]);
    await ledger.waits.clear('s', ['destination'], 'stuck');
    expect(await ledger.waits.of('s')).toEqual([]);
  });

  test('one of many claims the outbox, and what is sent leaves it', async ({ ledger, open }) => {
    for (const subject of ['a', 'b']) await ledger.notices.add(NOTIFIED, { kind: 'failed', subject, lines: [] });
    const claims = await Promise.all((await rivals(open, 3)).map((one) => one.notices.claim('s', 'mail', HOUR)));
    expect(claims.filter(Boolean)).toHaveLength(1);
    const unsent = await ledger.notices.unsent('s', 'mail', 10);
    expect(unsent.map(({ notice }) => notice.subject)).toEqual(['a', 'b']);
    await ledger.notices.markSent(ids(unsent));
    expect(await ledger.notices.unsent('s', 'mail', 10)).toEqual([]);
    expect([await ledger.notices.isNews('s', 'k'), await ledger.notices.isNews('s', 'k')]).toEqual([true, false]);
  });

  test('bytes, digests, answers and queries come back as stored, follow a rename, and go with their sync', async ({
    ledger,
  }) => {
    const [run] = await running(ledger, file('a'));
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const range = { start: 2 ** 40, length: 9, digest: 'x' };
    const answer = { row: 1, at: 2, statusCode: null, isSuccess: false, message: '\0', id: '' };
    const query = { runId: run, chain: 'regular', range: { from: 'a' } };
    const segment = { runId: run, firstRow: 1, firstKey: '2026-01', lastKey: '2026-03', members: ['x', 'y'] };
    await ledger.replays.add(run, bytes, { run: 'first', rows: [3] });
    await ledger.ranges.add(run, [range, range]);
    await ledger.tracking.add(run, [answer]);
    await ledger.queries.put('s', query);
    for (const members of [['x', 'y'], ['x']]) await ledger.queries.addSegment('s', 'regular', { ...segment, members });
    for (const count of [2, 3]) await ledger.syncs.countIgnored('s', 'marker', count);
    const read = async (sync) => [
      await ledger.ranges.of(run),
      await Array.fromAsync(ledger.tracking.of(run)),
      await ledger.queries.latest(sync, 'regular', 1),
      await Array.fromAsync(ledger.queries.segmentsBetween(sync, { ...query, runId: 'next' }, '2026-02', '2026-04')),
      Object.entries(await ledger.syncs.ignored(sync)),
    ];

    await ledger.transaction((tx) => tx.syncs.rename('s', 't'));
    expect(Buffer.from(await (await ledger.replays.open(run)).read(0, 256))).toEqual(bytes);
    expect(await read('t')).toEqual([[range], [answer], [{ ...query, status: 'running' }], [segment], [['marker', 5]]]);
    await ledger.transaction((tx) => tx.syncs.erase('t'));
    expect([...(await read('t')), await ledger.syncs.all()].flat()).toEqual([]);
  });
});
