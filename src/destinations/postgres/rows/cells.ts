import type { Problem } from '../../../fault.ts';
import { isUnconverted, toBoolean, toJson } from '../../../rows/coerce.ts';
import { jsonOf, textOf, type Value } from '../../../rows/value.ts';
import { fieldOf, NULL } from './copy-text.ts';
import { decimalFit, floatFit, integerFit } from './numbers.ts';
import type { Loaded } from './plan.ts';
import { timeFit } from './times.ts';

/**
 * Gives a value's COPY field, or why it does not fit. PostgreSQL would round, cut or reinterpret many such values
 * without a word, so they are caught here. What it refuses by itself is left to it.
 */
export type Fit = (value: NonNullable<Value>) => string | Problem;

export interface Cell {
  readonly toField: Fit;
  /** Whether a field reads as JSON just as it is. */
  readonly isJson: boolean;
}

const UNSTORABLE: Problem = {
  code: 'invalid_text',
  message: 'The value has a NUL byte or half of a Unicode pair, which PostgreSQL cannot store. Remove it.',
};

function textFit(most = Number.POSITIVE_INFINITY): Fit {
  return (value) => {
    const text = textOf(value);
    if (text.includes('\0') || !text.isWellFormed()) return UNSTORABLE;
    if (text.length <= most || [...text].length <= most) return fieldOf(text);
    return {
      code: 'value_too_long',
      message: `The value is over ${most} characters. Shorten it, or widen the column.`,
    };
  };
}

const anyText = textFit();

function booleanFit(value: NonNullable<Value>): string | Problem {
  const read = typeof value === 'boolean' ? value : toBoolean(value);
  return isUnconverted(read) ? read : String(read ?? NULL);
}

function jsonFit(parsesText: boolean): Fit {
  return (value) => {
    const read = parsesText ? toJson(value) : value;
    if (isUnconverted(read)) return read;
    return read === null || read === undefined ? NULL : anyText(jsonOf(read));
  };
}

export function cellOf({ baseType, source }: Loaded, isAllText: boolean): Cell {
  const [size, scale] = /\((\d+)(?:,(-?\d+))?\)/.exec(baseType)?.slice(1).map(Number) ?? [];
  const type = baseType.replace(/\(.*\)/, '');
  switch (type) {
    case 'smallint':
      return { toField: integerFit(16), isJson: true };
    case 'integer':
      return { toField: integerFit(32), isJson: true };
    case 'bigint':
      return { toField: integerFit(64), isJson: true };
    case 'numeric':
      return { toField: decimalFit(scale), isJson: true };
    case 'money':
      return { toField: decimalFit(2), isJson: true };
    case 'real':
      return { toField: floatFit(Math.fround), isJson: true };
    case 'double precision':
      return { toField: floatFit(Number), isJson: true };
    case 'boolean':
      return { toField: booleanFit, isJson: true };
    case 'json':
    case 'jsonb':
      return { toField: jsonFit(isAllText && source.type !== 'json'), isJson: true };
    case 'character':
    case 'character varying':
      return { toField: textFit(size), isJson: false };
    case 'date':
    case 'time without time zone':
    case 'timestamp without time zone':
    case 'timestamp with time zone':
      return { toField: timeFit(type, size), isJson: false };
    default:
      return { toField: anyText, isJson: false };
  }
}
