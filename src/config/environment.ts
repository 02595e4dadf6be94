import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export type Path = readonly PropertyKey[];

/** A reference that has no value here. It matters only to a command that needs that part of the config. */
export interface Unset {
  readonly path: Path;
  readonly message: string;
}

const REFERENCE = /\$(\$?)\{(?:file:([^}]+)|([A-Za-z_]\w*))\}/g;

/** Replaces `${NAME}` and `${file:PATH}` in every text value. `$${` stands for `${`. */
export function interpolate(document: unknown, folder: string): { document: unknown; unset: Unset[] } {
  const unset: Unset[] = [];

  function lookUp(path: Path, file: string | undefined, name: string): string | undefined {
    if (file === undefined) {
      if (process.env[name]) return process.env[name];
      unset.push({ path, message: `the environment variable ${name} is not set` });
      return undefined;
    }
    try {
      return readFileSync(resolve(folder, file), 'utf8').trimEnd();
    } catch (error) {
      unset.push({ path, message: `the file ${file} cannot be read (${(error as NodeJS.ErrnoException).code})` });
      return undefined;
    }
  }

  function visit(value: unknown, path: Path): unknown {
    if (typeof value === 'string') {
      return value.replace(REFERENCE, (text: string, escaped: string, file: string | undefined, name: string) =>
        escaped ? text.slice(1) : (lookUp(path, file, name) ?? text),
      );
    }
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]));
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, [...path, key])]));
  }

  return { document: visit(document, []), unset };
}
