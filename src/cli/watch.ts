import { sleep } from '../waiting.ts';
import type { Output } from './output.ts';

const LOOK_EVERY_MS = 1000;
const CLEAR_SCREEN = '\x1b[H\x1b[J';

export const WATCH_HELP = 'keep showing it until Ctrl-C; in a pipe, print only what changes';

/** Prints the results once or, with `watch`, until the process ends. */
export async function show<T>(
  output: Output,
  { watch }: { watch?: boolean },
  load: () => Promise<T[]>,
  view: (items: readonly T[]) => string,
): Promise<T[]> {
  const redraws = watch && process.stdout.isTTY && !output.json;
  for (let shown: Set<string> | undefined; ; await sleep(LOOK_EVERY_MS)) {
    const items = await load();
    const changed = items.filter((item) => !shown?.has(JSON.stringify(item)));
    if (redraws) await output.write(CLEAR_SCREEN);
    if (redraws || !shown || changed.length > 0) await output.results(redraws ? items : changed, view);
    if (!watch) return items;
    await output.flush();
    shown = new Set(items.map((item) => JSON.stringify(item)));
  }
}
