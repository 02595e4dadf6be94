/** Where a sync reads, in words that stay the same when credentials or endpoints change. */
export interface Place {
  readonly container: string;
  readonly folder: string;
  /** Empty for a scheduled sync. */
  readonly queue: string;
}

/** Why two event syncs cannot both read where they do, if they cannot. */
export function rivalry(a: Place, b: Place): string | undefined {
  if (!a.queue || !b.queue) return undefined;
  if (a.queue === b.queue) {
    return `both read the queue ${a.queue}, so each would take the other's events. Give each its own queue.`;
  }
  if (a.container === b.container && (a.folder.startsWith(b.folder) || b.folder.startsWith(a.folder))) {
    const [first, second] = [a, b].map(({ container, folder }) => `${container}/${folder}`);
    return `the folders ${first} and ${second} overlap, so both would load the same files. Give each its own folder.`;
  }
  return undefined;
}
