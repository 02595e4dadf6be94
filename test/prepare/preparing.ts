import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { planFor } from '../../src/client/sample.ts';
import { loadConfig } from '../../src/config/config.ts';
import { fieldsPlanOf } from '../../src/prepare/plan.ts';
import { Preparation } from '../../src/prepare/preparation.ts';
import { bytesOfFile } from '../../src/rows/bytes.ts';
import { START } from '../../src/rows/input.ts';
import { folderWith } from '../support/folder.ts';

export const SALT = 'a pinch of salt';

export const TARGETS = {
  braze: { destination: 'braze', dataType: 'attributes', payload: 'columns' },
  cdp: { destination: 'cdp', userIdField: 'external_id', eventNameField: 'event', primaryIdentifier: 'identity' },
  pg: { destination: 'pg', table: 'people' },
};

/** The variable is never set, so nothing can be connected to. */
const UNSET = '${HEADGATE_TEST_UNSET}';

export function syncWith(fields, to = TARGETS.braze) {
  const config = {
    sources: { lake: { type: 'azure-blob', container: 'exports', connectionString: UNSET } },
    destinations: {
      braze: { type: 'braze', url: UNSET, apiKey: UNSET, hashSalt: SALT },
      cdp: { type: 'hcl-cdp', url: UNSET, apiKey: UNSET, passKey: UNSET, hashSalt: SALT },
      pg: { type: 'postgres', url: UNSET, hashSalt: SALT },
    },
    syncs: { main: { from: { source: 'lake', folder: 'in/' }, schedule: { every: '1h' }, fields, to } },
  };
  return loadConfig(join(folderWith({ 'headgate.yaml': stringify(config) }), 'headgate.yaml')).syncs.get('main');
}

/** The records as `preview` shows them, and the rejects as the ledger would store them. */
export async function prepare(text, fields = {}, { to, isReplay = false } = {}) {
  const sync = syncWith(fields, to);
  await using file = await open(join(folderWith({ data: text }), 'data'));
  const content = { name: 'data', format: sync.format, bytes: await bytesOfFile(file) };
  const preparation = await Preparation.open(content, await planFor(sync, content, fieldsPlanOf(sync, isReplay)));
  const [records, rejects] = [[], []];
  for await (const chunk of preparation.read(START, 300)) {
    const { records: encoded, rejects: rejected } = preparation.prepare(chunk);
    records.push(...encoded.map(preparation.encoder.show));
    rejects.push(...rejected);
  }
  return { records, rejects: rejects.sort((a, b) => a.row - b.row) };
}
