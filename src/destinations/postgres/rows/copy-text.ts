/** A record is a line of COPY's text format: fields between tabs. */
export const NULL = '\\N';
/** Headgate's own mark for a value that the row does not have. It never reaches PostgreSQL. */
export const ABSENT = '\\D';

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
