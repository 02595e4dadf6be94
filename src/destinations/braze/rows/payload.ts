import type { z } from 'zod';
import type { Problem } from '../../../fault.ts';
import { textOf, type Value } from '../../../rows/value.ts';

export type JsonObject = Readonly<Record<string, unknown>>;

/** A JSON object twice over: rules read `value`, whose numbers are rounded, and Braze gets `text`. */
export interface Payload {
  readonly text: string;
  readonly value: JsonObject;
  /** Its keys. To look for a missing one here is faster than to ask `value`. */
  readonly names: readonly string[];
}

export const MAX_PAYLOAD_BYTES = 1024 * 1024;
const MAX_DEPTH = 50;

/** `name` is what messages call the cell. */
export function parsePayload(cell: Value, name: string): Payload | Problem {
  const text = textOf(cell).trim();
  if (text === '') return { code: 'missing_payload', message: `${name} is empty. Give it a JSON object.` };
  if (exceedsBytes(text, MAX_PAYLOAD_BYTES)) return tooLarge(name);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const where = /at position \d+/.exec(String(error))?.[0];
    return invalid(`${name} is not valid JSON${where ? ` ${where}` : ''}. Check its quotes, commas and brackets.`);
  }
  if (!isObject(value)) return invalid(`${name} is not a JSON object. Write it as {"name": value}, encoded only once.`);
  return payloadOf(text, value, name);
}

/** `value` must be what `text` spells. */
export function payloadOf(text: string, value: JsonObject, name: string): Payload | Problem {
  if (exceedsBytes(text, MAX_PAYLOAD_BYTES)) return tooLarge(name);
  if (!text.isWellFormed()) return invalid(`${name} holds half a Unicode character. Export it again, uncut.`);
  if (isDeeperThan(value, MAX_DEPTH)) {
    return { code: 'payload_too_deep', message: `${name} nests more than ${MAX_DEPTH} levels deep. Flatten it.` };
  }
  return { text, value, names: Object.keys(value) };
}

function tooLarge(name: string): Problem {
  return { code: 'payload_too_large', message: `${name} is over 1 MB. Split it over several rows.` };
}

function invalid(message: string): Problem {
  return { code: 'invalid_payload', message };
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isDeeperThan(value: object, levels: number): boolean {
  for (const key in value) {
    const child: unknown = value[key as never];
    if (typeof child === 'object' && child !== null && (levels === 0 || isDeeperThan(child, levels - 1))) return true;
  }
  return false;
}

export function exceedsBytes(text: string, limit: number): boolean {
  return text.length * 3 > limit && Buffer.byteLength(text) > limit;
}

/** Whether a part of the payload is over the limit, as compact JSON. */
export function partExceedsBytes(payload: Payload, part: unknown, limit: number): boolean {
  return exceedsBytes(payload.text, limit) && exceedsBytes(JSON.stringify(part), limit);
}

/** Counts characters, of which an emoji is one. */
export function exceedsLength(text: string, limit: number): boolean {
  return text.length > limit && [...text].length > limit;
}

/** A name from the row, cut to suit a message. */
export function quoted(name: string): string {
  return JSON.stringify(name.length > 60 ? `${name.slice(0, 60)}…` : name);
}

/** The first rule that the value breaks. Each rule's message goes on from the name of its field. */
export function breach(rules: z.ZodType, value: JsonObject, code: string): Problem | undefined {
  const issue = rules.safeParse(value).error?.issues[0];
  return issue && { code, message: `${issue.path.join('.')} ${issue.message}.`.trimStart() };
}

/** Joins lists of JSON members, any of which may be empty. */
export function joinMembers(first: string, second: string): string {
  return first === '' || second === '' ? first + second : `${first},${second}`;
}

/** The payload's own text between its braces, less the given keys. */
export function membersOf({ text, names }: Payload, omitted: readonly string[] = []): string {
  if (!omitted.some((key: string): boolean => names.includes(key))) return text.slice(1, -1).trim();
  const exact = JSON.parse(text, keepNumberText) as Record<string, unknown>;
  for (const key of omitted) delete exact[key];
  return JSON.stringify(exact).slice(1, -1);
}

/** Node has JSON source text access; TypeScript's library does not declare it. */
const { rawJSON } = JSON as unknown as { rawJSON(text: string | undefined): unknown };

function keepNumberText(_: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === 'number' ? rawJSON(context?.source) : value;
}
