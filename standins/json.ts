export type JsonObject = Record<string, unknown>;

/** What `JSON.rawJSON` returns: `JSON.stringify` writes its text unchanged. */
interface RawNumber {
  readonly rawJSON: string;
}

const exactJson = JSON as unknown as {
  parse(text: string, reviver?: (key: string, value: unknown, context: { source: string }) => unknown): unknown;
  rawJSON(text: string): RawNumber;
  isRawJSON(value: unknown): value is RawNumber;
};

/** A double holds any 15 digits with a two-digit exponent, and a reviver makes parsing several times slower. */
const MAY_LOSE_DIGITS = /[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE][+-]?\d{3})/;

/** Parses JSON. A number that a double would change becomes `JSON.rawJSON(text)`. */
export function parseExact(text: string): unknown {
  return exactJson.parse(text, MAY_LOSE_DIGITS.test(text) ? keepDigits : undefined);
}

function keepDigits(_key: string, value: unknown, { source }: { source: string }): unknown {
  if (typeof value !== 'number' || significantDigits(source) === significantDigits(String(value))) return value;
  return exactJson.rawJSON(source);
}

function significantDigits(number: string): string {
  return number.replace(/[eE].*|[-.]/g, '').replace(/^0+|0+$/g, '');
}

export function isNumber(value: unknown): boolean {
  return typeof value === 'number' || exactJson.isRawJSON(value);
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !exactJson.isRawJSON(value);
}

export function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

export function byteSize(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The objects in an array; none if it is not one. */
export function objectsIn(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

/** Whether any member, at any depth, passes the test. Array items have no key. */
export function someNested(value: unknown, test: (key: string | undefined, member: unknown) => boolean): boolean {
  if (Array.isArray(value)) return value.some((item) => test(undefined, item) || someNested(item, test));
  return (
    isObject(value) && Object.entries(value).some(([key, member]) => test(key, member) || someNested(member, test))
  );
}
