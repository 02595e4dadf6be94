import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadConfig } from '../../src/config/config.ts';
import { configJsonSchema } from '../../src/config/json-schema.ts';
import { DESTINATIONS } from '../../src/destinations/connectors.ts';
import { SOURCES } from '../../src/sources/connectors.ts';
import { folderWith } from '../support/folder.ts';

const ROOT = join(import.meta.dirname, '../..');
const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const PAGES = ['README.md', 'docs']
  .filter((name) => readdirSync(ROOT).includes(name))
  .flatMap((name) => (name === 'docs' ? readdirSync(join(ROOT, name)).map((page) => `docs/${page}`) : name))
  .filter((path) => path.endsWith('.md'));
const BRANCHES = {
  'sources.*': SOURCES,
  'syncs.*.from': SOURCES,
  'destinations.*': DESTINATIONS,
  'syncs.*.to': DESTINATIONS,
};
const schema = configJsonSchema();
const validate = new Ajv({ strict: false }).compile(schema);

/** Every key, with the connector that it belongs to, if any. */
function* keysOf(node, path = '', connector = undefined) {
  const types = Object.keys(BRANCHES[path] ?? {});
  for (const [index, branch] of (node.anyOf ?? []).entries()) yield* keysOf(branch, path, types[index] ?? connector);
  if (node.additionalProperties) yield* keysOf(node.additionalProperties, `${path}.*`, connector);
  for (const [key, child] of Object.entries(node.properties ?? {})) {
    const own = { path: path ? `${path}.${key}` : key, connector };
    // A mapping is documented through its keys, and a choice of forms as a whole.
    yield {
      ...own,
      needsRow: !child.properties && !(own.path in BRANCHES) && !child.additionalProperties && !node.inChoice,
    };
    yield* keysOf(
      { ...child, anyOf: child.anyOf?.map((form) => ({ ...form, inChoice: !(own.path in BRANCHES) })) },
      own.path,
      connector,
    );
  }
}

const SETTINGS_TABLE = /^\| *(Under [^|\n]*|[^|\n]*\b(key|setting) *)\|.*\n\|[- |:]+\n(\|.*\n)+/gim;

/** The keys that are in code spans of this part of a page. A page that is named after a connector speaks only of it. */
function keysIn(page, text) {
  const connector = Object.keys({ ...SOURCES, ...DESTINATIONS }).find((type) => type.startsWith(basename(page, '.md')));
  return [...text.matchAll(/`([^`\n]+)`/g)].map(([, span]) => ({ page, connector, key: span.split(':')[0] }));
}

function rowsIn(page) {
  const rows = (read(page).match(SETTINGS_TABLE) ?? []).flatMap((table) => table.split('\n').slice(2));
  return rows.flatMap((row) => keysIn(page, row.split('|')[1] ?? ''));
}

function describes(row, { path, connector }) {
  return `.${path}`.endsWith(`.${row.key}`) && (!row.connector || !connector || row.connector === connector);
}

test("each key of the schema has a row, or is explained on its connector's page, and each row has a key", () => {
  const [keys, rows] = [[...keysOf(schema)], PAGES.flatMap(rowsIn)];
  expect(keys.length).toBeGreaterThan(100);
  const mentions = PAGES.flatMap((page) => keysIn(page, read(page))).filter(({ connector }) => connector);
  const places = (key) => (key.connector ? [...rows, ...mentions] : rows);
  const undocumented = keys.filter((key) => key.needsRow && !places(key).some((place) => describes(place, key)));
  expect.soft(undocumented.map(({ path, connector }) => `${path} ${connector ?? ''}`)).toEqual([]);
  expect(rows.filter((row) => !keys.some((key) => describes(row, key)))).toEqual([]);
});

const FULL_CONFIGS = [
  ['docker/headgate.yaml', read('docker/headgate.yaml')],
  ...PAGES.flatMap((page) => [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => [page, text])),
].filter(([, text]) => ['sources', 'destinations', 'syncs'].every((key) => new RegExp(`^${key}:`, 'm').test(text)));

test.each(FULL_CONFIGS)('the config in %s loads, and fits the JSON Schema', (_, text) => {
  expect(loadConfig(join(folderWith({ 'headgate.yaml': text }), 'headgate.yaml')).syncs.size).toBeGreaterThan(0);
  validate(parse(text));
  expect(validate.errors).toBeNull();
});

test.each([
  ['ledger', 'ledgr'],
  ['container:', 'contaner:'],
  ['dataType: attributes', 'dataType: attribute'],
  ['every: 15m', 'every: often'],
  ['mask: hash', 'mask: md5'],
  ['type: postgres', 'type: mysql'],
])('the JSON Schema refuses %s as %s', (right, wrong) => {
  const config = stringify({ ledger: 'x.db', ...parse(FULL_CONFIGS.find(([page]) => page === 'docs/config.md')[1]) });
  expect([config, config.replace(right, wrong)].map((text) => validate(parse(text)))).toEqual([true, false]);
});
