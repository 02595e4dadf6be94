/**
 * A record is a line of COPY's text format: fields between tabs. A last, added field tells which values the row does
 * not have: a 1 or a 0 for each field, or null if it has them all.
 */
export const NULL = '\\N';

const ESCAPES: Readonly<Record<string, string>> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const UNESCAPES = new Map(Object.entries(ESCAPES).map(([character, code]) => [code, character]));
const SPECIAL = /[\\\t\n\r]/;
const EVERY_SPECIAL = new RegExp(SPECIAL, 'g');

export function fieldOf(text: string): string {
  return SPECIAL.test(text) ? text.replace(EVERY_SPECIAL, (character) => ESCAPES[character] as string) : text;
}

export function textOfField(field: string): string {
  return field.replace(/\\./g, (code) => UNESCAPES.get(code) as string);
}
