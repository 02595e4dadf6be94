const PART = String.raw`[A-Za-z_][\w$]{0,254}|"(?:[^"\p{Cc}]|""){1,255}"`;
const PARTS = new RegExp(PART, 'gu');
const DOTTED = new RegExp(String.raw`^(?:${PART})(?:\.(?:${PART}))*$`, 'u');

/** The parts of a dotted name as Snowflake stores them: upper case, unless quoted. None if it is not a name. */
export function parseName(text: string): string[] {
  const parts = (DOTTED.test(text) && text.match(PARTS)) || [];
  return parts.map((part) => (part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part.toUpperCase()));
}

/** For SQL. */
export function quoted(...parts: readonly string[]): string {
  return parts.map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
}

/** For people: with quotes only where they are needed. */
export function shown(...parts: readonly string[]): string {
  return parts.map((part) => (/^[A-Z_][A-Z\d_$]*$/.test(part) ? part : quoted(part))).join('.');
}
