import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/config.ts';
import { UsageError } from '../../src/fault.ts';
import { folderWith } from '../support/folder.ts';

const LAKE = { type: 'azure-blob', account: 'acme', container: 'exports', accountKey: 'a2V5' };
const BRAZE = { type: 'braze', url: 'https://rest.iad-01.braze.com', apiKey: 'key' };
const SYNC = { from: { source: 'lake', queue: 'users' }, to: { destination: 'braze', dataType: 'attributes' } };

afterEach(() => vi.unstubAllEnvs());

function loadText(text, files) {
  return loadConfig(join(folderWith({ 'headgate.yaml': text, ...files }), 'headgate.yaml'));
}

function load({ lake, braze, sync, ...top } = {}, files = {}) {
  const entries = {
    sources: { lake: { ...LAKE, ...lake } },
    destinations: { braze: { ...BRAZE, ...braze } },
    syncs: { users: { ...SYNC, ...sync } },
  };
  return loadText(stringify({ ...entries, ...top }), files);
}

function mistakesOf(act) {
  try {
    act();
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return error.message.split('\n').map((line) => line.replace(/^.*headgate\.yaml: /, ''));
  }
  return [];
}

test('defaults are safe: no port is opened, no one is told, and the ledger lies beside the config', () => {
  const config = load();
  expect(config).toMatchObject({ monitoring: undefined, api: undefined, keepRejects: 30 * 86_400_000 });
  expect(config.ledger()).toBe(join(config.folder, '.headgate/ledger.db'));
  expect(config.syncs.get('users')).toMatchObject({ ordered: true, maxDeletes: 10_000, notify: { channels: [] } });
  expect(load({ monitoring: { port: 9464 } }).monitoring()).toEqual({ host: '127.0.0.1', port: 9464 });
});

test.each([
  [{ ledgr: 'x' }, 'ledgr: unknown key "ledgr"; did you mean "ledger"?'],
  [{ lake: { contaner: 'x' } }, 'sources.lake.contaner: unknown key "contaner"; did you mean "container"?'],
  [{ braze: { apikey: 'x' } }, 'destinations.braze.apikey: unknown key "apikey"; did you mean "apiKey"?'],
  [{ sync: { notify: { email: [] } } }, 'syncs.users.notify.email: unknown key "email"; did you mean "emails"?'],
  [{ sync: { fields: { a: { msk: 'hash' } } } }, 'syncs.users.fields.a.msk: unknown key "msk"; did you mean "mask"?'],
  [
    { sync: { from: { ...SYNC.from, csv: { delimeter: ';' } } } },
    'syncs.users.from.csv.delimeter: unknown key "delimeter"; did you mean "delimiter"?',
  ],
  [{ sync: { from: { source: 'lak' } } }, 'syncs.users.from.source: unknown source "lak"; did you mean "lake"?'],
  [{ sync: { from: { source: 'lake' } } }, 'syncs.users: needs from.queue, or a schedule'],
  [{ sync: { notify: { emails: ['a@example.com'] } } }, 'syncs.users.notify.emails: needs smtp at the top'],
  [{ sync: { notify: { webhook: 'http://example.com/hook' } } }, 'syncs.users.notify.webhook: must be an https URL'],
  [{ sync: { fields: { a: { mask: 'hash' } } } }, 'destinations.braze.hashSalt: is needed'],
  [{ api: { port: 8080 } }, 'api.token: is missing'],
  [{ api: { port: 8080, token: 'short' } }, 'api.token: must be 16 or more'],
  [{ monitoring: { port: 0 } }, 'monitoring.port: must be a port'],
  [{ syncs: { a: SYNC, b: SYNC } }, 'syncs.b.from: clashes with the sync a'],
])('%j is refused', (change, mistake) => {
  expect(mistakesOf(() => load(change))).toEqual([expect.stringContaining(mistake)]);
});

test('every mistake is reported at once', () => {
  const mistakes = mistakesOf(() =>
    load({
      ledgr: 'x',
      keepRejects: 'long',
      lake: { container: 'A/b' },
      braze: { url: 'ftp://x' },
      sync: { from: { ...SYNC.from, settle: 5 }, to: { destination: 'braze' }, ordered: 'yes' },
    }),
  );
  expect(mistakes.map((line) => line.split(':')[0]).sort()).toEqual([
    'destinations.braze.url',
    'keepRejects',
    'ledgr',
    'sources.lake.container',
    'syncs.users.from.settle',
    'syncs.users.ordered',
    'syncs.users.to.dataType',
  ]);
});

test('secrets come from the environment and from files, and are never read as YAML or as references', () => {
  vi.stubEnv('KEY', '{a:${OTHER}#$&');
  vi.stubEnv('PORT', '9465');
  const config = load(
    { lake: { accountKey: '${file:key.txt}' }, braze: { apiKey: '${KEY}$${KEY}' }, monitoring: { port: '${PORT}' } },
    { 'key.txt': 'from-file\n' },
  );
  const { source, destination } = config.syncs.get('users');
  expect(source.connection().accountKey).toBe('from-file');
  expect(destination.connection().apiKey).toBe('{a:${OTHER}#$&${KEY}');
  expect(config.monitoring().port).toBe(9465);
});

test('a secret that is not set matters only where it is used', () => {
  const config = load({
    lake: { accountKey: '${file:missing.txt}' },
    braze: { url: '${NO_URL}' },
    sync: { notify: { webhook: '${NO_HOOK}' } },
  });
  const { source, destination, notify } = config.syncs.get('users');
  expect([source.connection, destination.connection, notify.webhook].flatMap(mistakesOf)).toEqual([
    'sources.lake.accountKey: the file missing.txt cannot be read (ENOENT)',
    'destinations.braze.url: the environment variable NO_URL is not set',
    'syncs.users.notify.webhook: the environment variable NO_HOOK is not set',
  ]);
  expect(mistakesOf(() => load({ sync: { from: { ...SYNC.from, folder: '${NO_FOLDER}' } } }))).toEqual([
    'syncs.users.from.folder: the environment variable NO_FOLDER is not set',
  ]);
});

test('no mistake quotes a value, which may be a secret', () => {
  const mistakes = [
    () => loadText('smtp: { url: "hunter2\n'),
    () => loadText('smtp: |hunter2\n'),
    () => loadText('smtp: *hunter2\n'),
    () => load({ braze: { url: 'https://a:hunter2@example.com', apiKey: 'hunter2 x' }, smtp: { url: 'hunter2' } }),
    () => load({ api: { port: 1, token: 'hunter2' }, sync: { notify: { webhook: 'hunter2' } } }),
  ].map(mistakesOf);
  for (const lines of mistakes) expect(lines.join()).toMatch(/^(?!.*hunter2).+/);
  expect(mistakesOf(() => loadText('smtp: { url: ${URL} }'))[0]).toContain('needs quotes');
});
