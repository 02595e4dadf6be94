import type { Problem } from '../../../fault.ts';
import { isUnconverted, toTimestamp } from '../../../rows/coerce.ts';
import { textOf, type Value } from '../../../rows/value.ts';
import type { Fit } from './cells.ts';
import { NULL } from './copy-text.ts';

type TimeType = 'date' | 'time without time zone' | 'timestamp without time zone' | 'timestamp with time zone';

const CLOCK = /^(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?$/;
const OFFSET = /T.*[+-](?!00:00)\d\d:\d\d$/;
const PAST_MIDNIGHT = /T.*[1-9]/;

function lost(what: string, wider: string): Problem {
  return {
    code: 'would_round',
    message: `The value would lose ${what}. Correct it, or make the column's type ${wider}.`,
  };
}

function readClock(value: Value): string | Problem {
  const text = textOf(value).trim();
  if (text === '' || CLOCK.test(text)) return text || NULL;
  return { code: 'invalid_timestamp', message: 'The value is not a time of day. Write it like 09:30:00.' };
}

/** Only ISO 8601 passes: PostgreSQL would guess at 03/04/2026, and take `today` for a date. */
function readTimestamp(value: Value): string | Problem {
  const time = toTimestamp(value);
  return isUnconverted(time) ? time : (time?.text ?? NULL);
}

export function timeFit(type: TimeType, places = 6): Fit {
  const read = type === 'time without time zone' ? readClock : readTimestamp;
  const tooFine = new RegExp(String.raw`\.\d{${places}}0*[1-9]`);
  return (value) => {
    const text = read(value);
    if (typeof text !== 'string') return text;
    if (type === 'date' && PAST_MIDNIGHT.test(text)) return lost('its time of day', 'timestamptz');
    if (type === 'timestamp without time zone' && OFFSET.test(text)) return lost('its time zone', 'timestamptz');
    return tooFine.test(text) ? lost(`the digits past ${places} decimal places of a second`, 'text') : text;
  };
}
