import { hash } from 'node:crypto';
import type { Sync } from '../config/sync.ts';
import { reopen } from '../deliver/progress.ts';
import { concealmentRules } from './concealment.ts';
import type { Lease } from './lease.ts';
import type { Ending } from './outcome.ts';

function digest(settings: unknown): string {
  return hash('sha256', JSON.stringify(settings), 'base64url').slice(0, 12);
}

/** `layout` decides which row has which number, and `mapping` what is sent for a row. */
function digestsOf(sync: Sync, readsFile: boolean): { layout: string; mapping: string } {
  const { format, encoding, csv = {} } = readsFile ? sync.format : ({} as Sync['format']);
  const { delimiter, header, escape: escapes, ...cells } = csv;
  const fields = [...sync.fields]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([key, { name: _, ...field }]) => [key, field]);
  return {
    layout: digest([format, delimiter, header, escapes]),
    mapping: digest([encoding, cells, fields, concealmentRules(sync), sync.target]),
  };
}

/** Records the settings that a run is loaded under. Gives an ending if it has begun under others. */
export async function pinSettings(sync: Sync, lease: Lease, hasBegun: boolean): Promise<Ending | undefined> {
  const { id, origin, progress, layout: begunLayout, mappings } = lease.run;
  const { layout, mapping } = digestsOf(sync, origin !== 'query' && origin !== 'replay');
  if (layout === begunLayout && mappings?.split(' ').includes(mapping)) return undefined;

  if (hasBegun && begunLayout !== null && layout !== begunLayout) {
    const message = `The run began under another \`format\`, \`csv.delimiter\`, \`csv.header\` or \`csv.escape\`, so its rows could be numbered differently now, and some be lost. Restore the setting and retry, or dismiss the run and load the file anew with \`headgate backfill ${sync.name} --reload\`.`;
    return { kind: 'failed', problem: { code: 'layout_changed', message } };
  }
  if (!hasBegun || mappings === null) {
    await lease.write((ledger) => ledger.runs.update(id, { layout, mappings: mapping }));
    return undefined;
  }
  // A place in a file holds only for the encoding that found it, so the settled rows are passed over anew.
  const onward = origin === 'query' ? progress : reopen(progress, []);
  const message = `The run began under other \`fields\`, \`to\`, \`csv\` or \`encoding\` settings, and the rows that were sent stay as they are. Run \`headgate approve ${sync.name} ${id}\` to send the rest under the config that the workers have then, or \`headgate dismiss ${sync.name} ${id}\`.`;
  const problem = { code: 'settings_changed', message };
  // With the status, so that a crash cannot leave the new settings allowed and the run not held.
  return { kind: 'held', problem, changes: { mappings: `${mappings} ${mapping}`, progress: onward } };
}
