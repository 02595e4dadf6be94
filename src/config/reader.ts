import { closest } from 'fastest-levenshtein';
import type { z } from 'zod';
import { UsageError } from '../fault.ts';
import type { Path, Unset } from './environment.ts';

/** A part of the config that may need the environment. Calling it throws a UsageError if something is not set. */
export type Deferred<T> = () => T;

type Schemas = Readonly<Record<string, z.ZodObject>>;
type Outputs<S extends Schemas> = { [Name in keyof S]: z.output<S[Name]> };

function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((key, index) => path[index] === key);
}

export function notOneOf(what: string, name: string, valid: readonly string[]): string {
  if (valid.length === 0) return `unknown ${what} "${name}": there are none`;
  return `unknown ${what} "${name}"; did you mean "${closest(name, valid)}"?`;
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') {
    const valid = Object.keys((issue.inst as z.ZodObject).shape);
    return issue.keys.map((key) => notOneOf('key', key, valid)).join(' ');
  }
  return issue.input === undefined ? 'is missing' : undefined;
}

/** Validates the parts of one config file, and collects every mistake so that they are reported together. */
export class ConfigReader {
  readonly #file: string;
  readonly #unset: readonly Unset[];
  readonly #mistakes: Unset[] = [];

  constructor(file: string, unset: readonly Unset[]) {
    this.#file = file;
    this.#unset = unset;
  }

  refuse(path: Path, message: string): undefined {
    this.#mistakes.push({ path, message });
  }

  /** `undefined` if the value is wrong, or needs a variable that is not set. */
  read<T>(path: Path, value: unknown, schema: z.ZodType<T>): T | undefined {
    const result = schema.safeParse(value, { error: explain });
    for (const issue of result.error?.issues ?? []) {
      const at = [...path, ...issue.path];
      const key = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
      if (!this.#unset.some((unset) => startsWith(at, unset.path))) this.refuse([...at, ...key], issue.message);
    }
    return result.data;
  }

  /** Like `read`, but gives the keys that are right even if others are wrong, so that their parts can be read too. */
  readEach<S extends z.ZodObject>(path: Path, value: unknown, schema: S): Partial<z.output<S>> {
    const whole = this.read(path, value, schema) as z.output<S> | undefined;
    if (whole) return whole;
    const parts = Object.entries(schema.shape).map(([key, part]) => [key, part.safeParse(Object(value)[key]).data]);
    return Object.fromEntries(parts);
  }

  /** Reads a mapping whose keys belong to several schemas. */
  readShared<S extends Schemas>(path: Path, value: Record<string, unknown>, schemas: S): Outputs<S> | undefined {
    const valid = Object.values(schemas).flatMap((schema) => Object.keys(schema.shape));
    for (const key of Object.keys(value))
      if (!valid.includes(key)) this.refuse([...path, key], notOneOf('key', key, valid));
    const outputs = Object.entries(schemas).map(([name, schema]) => {
      const own = Object.entries(value).filter(([key]) => Object.hasOwn(schema.shape, key));
      return [name, this.read(path, Object.fromEntries(own), schema)];
    });
    return outputs.every(([, output]) => output !== undefined) ? Object.fromEntries(outputs) : undefined;
  }

  isSet(path: Path): boolean {
    return !this.#unset.some((unset) => startsWith(unset.path, path));
  }

  /** For a part that every command needs, but for the secrets in it. */
  requireSet(path: Path, isSecret?: (path: Path) => boolean): void {
    this.#mistakes.push(...this.#unset.filter((unset) => startsWith(unset.path, path) && !isSecret?.(unset.path)));
  }

  defer<T>(path: Path, value: T | undefined): Deferred<T> {
    return (): T => {
      this.#throwIfAny(this.#unset.filter((unset) => startsWith(unset.path, path)));
      return value as T;
    };
  }

  throwIfMistaken(): void {
    this.#throwIfAny(this.#mistakes);
  }

  #throwIfAny(mistakes: readonly Unset[]): void {
    const lines = mistakes.map(
      ({ path, message }) => `${this.#file}: ${path.length ? `${path.join('.')}: ` : ''}${message}`,
    );
    if (lines.length > 0) throw new UsageError(lines.join('\n'));
  }
}
