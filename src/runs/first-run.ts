import { Fault } from '../fault.ts';
import { allPages } from '../sources/source.ts';
import type { Connected } from './context.ts';

async function hasData({ source }: Connected, signal: AbortSignal): Promise<boolean> {
  if (source.kind === 'query') return (await source.query({}, signal, 1)).rows > 0;
  for await (const { files } of allPages(source, signal)) if (files.length > 0) return true;
  return false;
}

/** A scheduled sync's first run takes everything. Where rows set off actions, that must have been asked for. */
export async function refusePast(connected: Connected, signal: AbortSignal): Promise<void> {
  const { name, schedule, since, traits } = connected.sync;
  if (!schedule || since !== undefined || !traits.guardsPast || !(await hasData(connected, signal))) return;
  throw new Fault(
    'fail',
    'would_send_past',
    `The first run of ${name} would send everything that is there already, and such rows cannot be taken back. Set \`since\` to the time from which to load, or run \`headgate start ${name} --all\`.`,
  );
}
