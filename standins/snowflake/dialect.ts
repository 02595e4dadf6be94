import type { Session } from './account.ts';
import { compileError, Refusal } from './refusal.ts';

type Bindings = Readonly<Record<string, { readonly type: string; readonly value: string }>>;

const TOKEN = /--[^\n]*|\/\/[^\n]*|\/\*.*?\*\/|'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|[\w$]+|::|\s+|./gs;
const SKIPPED = /^(?:\s|--|\/\/|\/\*)/;
const NOW = 'make_timestamp_ns(epoch_ms(now()) * 1000000)';

/** DuckDB keeps no offset, so a TIMESTAMP_TZ column comes back as TIMESTAMP_LTZ. */
const TYPES: Readonly<Record<string, string>> = {
  NUMBER: 'DECIMAL(38,0)',
  FLOAT: 'DOUBLE',
  TIME: 'TIME_NS',
  TIMESTAMP: 'TIMESTAMP_NS',
  TIMESTAMP_NTZ: 'TIMESTAMP_NS',
  TIMESTAMP_LTZ: 'TIMESTAMPTZ_NS',
  TIMESTAMP_TZ: 'TIMESTAMPTZ_NS',
  VARIANT: 'JSON',
  OBJECT: 'JSON',
  ARRAY: 'JSON',
};

type Call = (args: string) => string;

const CALLS: Readonly<Record<string, Call>> = {
  NUMBER: (args) => `DECIMAL(${args})`,
  TIMESTAMP_NTZ: () => 'TIMESTAMP_NS',
  TIMESTAMP_LTZ: () => 'TIMESTAMPTZ_NS',
  TIMESTAMP_TZ: () => 'TIMESTAMPTZ_NS',
  SYSDATE: () => NOW,
  CURRENT_TIMESTAMP: () => `CAST(${NOW} AS TIMESTAMPTZ_NS)`,
  HASH: (args) =>
    `CAST(hash(${args.endsWith('*') ? `*COLUMNS(${args})` : args})::HUGEINT - 9223372036854775808 AS BIGINT)`,
  PARSE_JSON: (args) => `CAST(${args} AS JSON)`,
  TO_JSON: (args) => `CAST(to_json(${args}) AS VARCHAR)`,
  OBJECT_CONSTRUCT: (args) => `json_merge_patch('{}', json_object(${args}))`,
  OBJECT_CONSTRUCT_KEEP_NULL: (args) => `json_object(${args})`,
  ARRAY_CONSTRUCT: (args) => `json_array(${args})`,
};

/** Each bind type's form, and the literal that it becomes. */
const BINDS: Readonly<Record<string, readonly [RegExp, Call]>> = {
  DATE: [/^(-?\d+)$/, (ms) => `CAST(make_timestamp_ms(${ms}) AS DATE)`],
  TIMESTAMP_NTZ: [/^(-?\d+)$/, (ns) => `make_timestamp_ns(${ns})`],
  TIMESTAMP_LTZ: [/^(-?\d+)$/, (ns) => `CAST(make_timestamp_ns(${ns}) AS TIMESTAMPTZ_NS)`],
  TIMESTAMP_TZ: [/^(-?\d+) \d+$/, (ns) => `CAST(make_timestamp_ns(${ns}) AS TIMESTAMPTZ_NS)`],
};

function literal(text: string | null): string {
  return text === null ? 'NULL' : `'${text.replaceAll("'", "''")}'`;
}

function bind(binding: Bindings[string] | undefined): string {
  if (!binding) throw compileError('002049', 'Bind variable ? not set.', '42601');
  const [form, write] = BINDS[binding.type] ?? [];
  const value = form?.exec(binding.value)?.[1];
  if (write && value) return write(value);
  throw new Refusal(422, '100037', `${binding.type} value '${binding.value}' is not recognized`, '22018');
}

/** Snowflake folds unquoted names to upper case, and reads backslashes in strings as escapes. */
function folded(token: string): string {
  if (token.startsWith('"')) return token;
  if (!token.startsWith("'")) return token.toUpperCase();
  return token.replace(/\\(.)/gs, (_, escaped: string) => ({ n: '\n', t: '\t', "'": "''" })[escaped] ?? escaped);
}

/** `time` is also a column's name. */
function isTypeAt(tokens: readonly string[], at: number): boolean {
  const [twoBack = '', previous = '', , next] = [-2, -1, 0, 1].map((offset) => tokens[at + offset]);
  if (previous === '::' || previous === 'AS') return previous === '::' || next === ')';
  return /^["A-Z_]/.test(previous) && previous !== 'SELECT' && ['(', ',', 'ADD', 'COLUMN'].includes(twoBack);
}

function sessionCalls({ user, role, warehouse }: Session): Record<string, Call> {
  return {
    CURRENT_USER: () => literal(user),
    CURRENT_ROLE: () => literal(role),
    CURRENT_WAREHOUSE: () => literal(warehouse),
  };
}

/** Snowflake's SQL as DuckDB's, one text for each statement. What the two share passes through. */
export function translate(sql: string, bindings: Bindings = {}, session?: Session): string[] {
  const pieces = [...sql.matchAll(TOKEN)].map(([piece]) => piece);
  const kept = pieces.flatMap((piece, at) =>
    SKIPPED.test(piece) ? [] : { token: folded(piece), gap: SKIPPED.test(pieces[at - 1] ?? '') ? ' ' : '' },
  );
  const tokens = kept.map(({ token }) => token);
  const calls = { ...CALLS, ...(session && sessionCalls(session)) };
  let at = 0;
  let bound = 0;

  function term(): string {
    const token = tokens[at++] ?? '';
    const call = calls[token];
    if (token === '?') return bind(bindings[++bound]);
    if (token === '(') return `(${until(')')})`;
    if (!call || tokens[at] !== '(') return (isTypeAt(tokens, at - 1) && TYPES[token]) || token;
    at++;
    return call(until(')'));
  }

  function until(end: string): string {
    let text = '';
    while (at < tokens.length && tokens[at] !== end) text += `${kept[at]?.gap}${term()}`;
    if (at++ >= tokens.length && end === ')') throw compileError('001003', "syntax error: unexpected '<EOF>'.");
    return text.trim();
  }

  const statements: string[] = [];
  while (at < tokens.length) statements.push(until(';'));
  return statements.filter(Boolean);
}
