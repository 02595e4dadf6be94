import type { Problem } from '../../../fault.ts';
import { type Coerced, isUnconverted, toInteger, toNumber } from '../../../rows/coerce.ts';
import { type Exact, textOf, type Value } from '../../../rows/value.ts';
import type { Fit } from './cells.ts';
import { NULL } from './copy-text.ts';

const PLAIN_INTEGER = /^(?:0|-?[1-9]\d*)$/;
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
const LOOKS_LIKE_CODE = /^\s*(?:\+\d+\s*$|0\d)/;
const NOT_FINITE = /^(?:NaN|-?Infinity)$/;

const CODE: Problem = {
  code: 'invalid_number',
  message:
    'The value starts with a zero or a plus sign, which a number would lose. Make the column text, or give it `type: number` under `fields`.',
};

/** Judges the number that a value spells. Nearly all are spelt plainly, and need no reading. */
function numberFit(
  plain: RegExp,
  read: (value: Value) => Coerced<Exact>,
  judge: (text: string) => string | Problem,
): Fit {
  return (value) => {
    const text = textOf(value);
    if (plain.test(text)) return judge(text);
    const number = read(value);
    if (isUnconverted(number)) return read === toNumber && NOT_FINITE.test(text) ? text : number;
    if (!number) return NULL;
    return LOOKS_LIKE_CODE.test(text) ? CODE : judge(number.text);
  };
}

/** A number's significant digits, and how many decimal places they reach. */
function digitsOf(number: string): { digits: string; places: number } {
  const [mantissa = '', exponent = '0'] = number.split(/e/i);
  const [whole = '', fraction = ''] = mantissa.split('.');
  const all = (whole + fraction).replace(/^-?0*/, '');
  let length = all.length;
  while (all[length - 1] === '0') length--;
  const places = fraction.length - Number(exponent) - (all.length - length);
  return { digits: all.slice(0, length), places: length === 0 ? Number.NEGATIVE_INFINITY : places };
}

export function integerFit(bits: number): Fit {
  const safeLength = String(2n ** BigInt(bits - 1)).length - 1;
  return numberFit(PLAIN_INTEGER, toInteger, (text) =>
    text.length <= safeLength || BigInt.asIntN(bits, BigInt(text)) === BigInt(text)
      ? text
      : { code: 'out_of_range', message: "The number is too large. Correct it, or make the column's type numeric." },
  );
}

export function decimalFit(scale: number | undefined): Fit {
  return numberFit(PLAIN_DECIMAL, toNumber, (text) =>
    scale === undefined || digitsOf(text).places <= scale
      ? text
      : {
          code: 'would_round',
          message: `The number would be rounded to ${scale} decimal places. Round it in the source, or widen the column.`,
        },
  );
}

/** A float holds a number if it reads back with the same digits. */
export function floatFit(narrow: (wide: number) => number): Fit {
  return numberFit(PLAIN_DECIMAL, toNumber, (text) => {
    const held = narrow(Number(text));
    if (String(held) === text) return text;
    const { digits } = digitsOf(text);
    const readsBack = digits.length <= 100 && digitsOf(held.toPrecision(digits.length || 1)).digits === digits;
    return readsBack
      ? text
      : { code: 'would_round', message: "The number would lose digits. Round it, or make the column's type numeric." };
  });
}
