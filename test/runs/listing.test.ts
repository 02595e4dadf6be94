import { expect, test } from 'vitest';
import { Fault } from '../../src/fault.ts';
import { openLedger } from '../../src/ledger/ledger.ts';
import { chooseRuns, MOST_STANDING_BY, offerRuns, passTurns } from '../../src/runs/dispatch.ts';
import { isListingDue, listPage } from '../../src/runs/listing.ts';
import { Standby } from '../../src/runs/standby.ts';

const HOUR = 3_600_000;
const NOW = Date.parse('2026-03-01T09:00:00Z');
const SYNC = {
  name: 's',
  schedule: { every: HOUR },
  listEvery: 'off',
  settle: 60_000,
  trustsMd5: true,
  ordered: true,
  maxFiles: 1,
};

function file(name, changes) {
  return { name, etag: '1', modifiedAt: NOW - HOUR, size: 9, md5: null, incomplete: false, ...changes };
}

/** A sync over a real ledger. `list` serves the given pages, and throws where one is an error. */
async function folder() {
  const ledger = await openLedger('/no/such/ledger.db', { create: false });
  await ledger.syncs.begin({
    name: 's',
    state: 'active',
    beganAt: 0,
    takesFrom: 0,
    container: '',
    folder: '',
    queue: '',
    destination: '',
  });
  const record = () => ledger.syncs.get('s');
  async function list(...pages) {
    const source = {
      async list(marker) {
        const index = Number(marker);
        if (pages[index] instanceof Error) throw pages[index];
        return { files: pages[index], next: index + 1 < pages.length ? String(index + 1) : null, now: NOW };
      },
    };
    do await listPage({ sync: SYNC, source, ledger }, await record(), new AbortController().signal);
    while (isListingDue(await record()));
    return (await ledger.runs.find('s')).map((run) => run.file);
  }
  const offered = async () =>
    (await offerRuns({ sync: SYNC, ledger }, await record(), new Standby({ sync: SYNC, ledger }))).offers.map(
      (offer) => offer.file,
    );
  const running = async () => (await ledger.runs.find('s', { statuses: ['running'] })).map((run) => run.file);
  return { ledger, list, record, offered, running };
}

test('a listing goes on past an empty page, and a later one takes a file that appears with an older time', async () => {
  const { list } = await folder();
  expect(await list([], [file('a')], [], [file('b')])).toEqual(['a', 'b']);
  expect(await list([file('a'), file('b'), file('late', { modifiedAt: 0 })])).toEqual(['a', 'b', 'late']);
});

test('a file that may be unfinished is looked at again after `settle`, and a stuck copy ever more rarely', async () => {
  const young = await folder();
  const fresh = { modifiedAt: NOW - 1000 };
  expect(await young.list([file('blocks', fresh), file('whole', { ...fresh, md5: 'x' })])).toEqual(['whole']);
  expect(((await young.record()).listDueAt - Date.now()) / 60_000).toBeCloseTo(1, 0);

  const stuck = await folder();
  expect(
    await stuck.list([file('copy', { incomplete: true, md5: 'x' }), file('next', { modifiedAt: NOW - 90_000 })]),
  ).toEqual(['next']);
  expect(((await stuck.record()).listDueAt - Date.now()) / HOUR).toBeCloseTo(1, 1);
  expect(await stuck.offered()).toEqual(['next']);
});

test('an ordered sync starts nothing out of a listing that failed half way', async () => {
  const { list, offered, running } = await folder();
  await expect(list([file('a')], new Fault('wait', 'azure_unreachable', ''))).rejects.toThrow(Fault);
  expect(await offered()).toEqual([]);
  await list([file('a')], [file('b', { modifiedAt: 0 })]);
  expect(await offered()).toEqual(['b', 'a']);
  expect(await running()).toEqual(['b']);
});

test('between polls a turn passes to the next run that stands by, unless a newer poll or a pause has come', async () => {
  const { ledger, list, offered, running } = await folder();
  const context = { sync: SYNC, ledger };
  const pass = (poller) => passTurns(context, poller, new Standby(context)).then(running);
  async function finish() {
    const [{ id }] = await ledger.runs.find('s', { statuses: ['running'] });
    await ledger.runs.update(id, { status: 'success' });
  }
  await ledger.syncs.update('s', { poller: 'last' });
  await list([file('a', { modifiedAt: 1 }), file('b', { modifiedAt: 2 }), file('d', { modifiedAt: 4 })]);
  await offered();
  expect(await pass('last')).toEqual(['a']);
  await finish();
  expect(await pass('earlier')).toEqual([]);
  await ledger.syncs.update('s', { state: 'paused' });
  expect(await pass('last')).toEqual([]);
  await ledger.syncs.update('s', { state: 'active' });
  expect(await pass('last')).toEqual(['b']);

  // An older file has no workflow yet, so only a poll can start it, and the one that stands by must wait.
  await finish();
  await list([file('c', { modifiedAt: 3 })]);
  expect(await pass('last')).toEqual([]);
});

test('3,000 names of 1,000 characters are offered a few at a time', async () => {
  const { list, offered } = await folder();
  const files = Array.from({ length: 3000 }, (_, n) => file(String(n).padEnd(1000, 'x')));
  expect(await list(files.slice(0, 2000), files.slice(2000))).toHaveLength(3000);
  expect(await offered()).toHaveLength(1 + MOST_STANDING_BY);
});

test('runs start oldest first, within maxFiles, one version of a file at a time, and never past a held one if ordered', () => {
  const contenders = ['a running', 'a queued', 'b held', 'c queued', 'd queued'].map((text, id) => {
    const [file, status] = text.split(' ');
    return { id, file, status, modifiedAt: id, busy: status === 'running' };
  });
  const chosen = (runs, settings) => chooseRuns(runs, settings, NOW).map(({ id }) => id);
  expect(chosen(contenders, { ordered: false, maxFiles: 2 })).toEqual([3]);
  expect(chosen(contenders.slice(1), { ordered: false, maxFiles: 8 })).toEqual([1, 3, 4]);
  expect(chosen(contenders.slice(2), { ordered: true, maxFiles: 1 })).toEqual([]);
  expect(chosen([{ ...contenders[0], busy: false }], { ordered: true, maxFiles: 1 })).toEqual([0]);
});
