import type { IgnoreReason } from '../source.ts';
import type { AzureSelection } from './config.ts';

// Spark, Hadoop and Databricks keep markers, checksums and unfinished parts under such names.
const MARKER = /(^|\/)[_.]|\.(tmp|filepart)$/i;
const WILDCARDS: Readonly<Record<string, string>> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };

/** A pattern without a slash is for the file's own name, at any depth. */
function compile(pattern: string): RegExp {
  const source = pattern.replace(/\*\*\/?|[*?]|[^*?]+/g, (part) => WILDCARDS[part] ?? RegExp.escape(part));
  return new RegExp(`${pattern.includes('/') ? '^' : '(?:^|/)'}${source}$`, 'su');
}

export type NameFilter = (name: string) => IgnoreReason | undefined;

/** Says why a blob's name is not one of the sync's data files. */
export function nameFilter({ folder, pattern }: AzureSelection): NameFilter {
  const wanted = compile(pattern ?? '*');
  return (name: string): IgnoreReason | undefined => {
    if (!name.startsWith(folder)) return 'other_folder';
    if (name.endsWith('/')) return 'placeholder';
    const path = name.slice(folder.length);
    if (MARKER.test(path)) return 'marker';
    return wanted.test(path) ? undefined : 'other_pattern';
  };
}

/** Events carry it bare, and HTTP headers in quotes. */
export function bareEtag(etag: string | undefined): string {
  return (etag ?? '').replaceAll('"', '');
}
