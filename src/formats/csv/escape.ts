import type { TextSample } from '../text/file-text.ts';
import { type Dialect, type Escape, framesOf } from './frame.ts';

interface Trial {
  /** How many rows come out whole. */
  readonly rows: number;
  readonly explainsEveryBackslash: boolean;
  hasOddCell(prefix: string): boolean;
}

function trialOf(sample: TextSample, start: number, dialect: Dialect, width: number): Trial {
  const frames = framesOf(sample, start, dialect, Number.POSITIVE_INFINITY);
  return {
    rows: frames.filter((frame) => !frame.flaw && frame.width === width).length,
    explainsEveryBackslash: frames.every(({ flaw }) => flaw !== 'escape'),
    hasOddCell: (prefix: string): boolean =>
      frames.some(({ odd }) => odd?.some((cell) => sample.text.startsWith(prefix, cell.start))),
  };
}

/** Backslashes are data, unless taking them for escapes mends rows and explains every one of them. */
export function escapeOf(sample: TextSample, start: number, dialect: Dialect, width: number): Escape {
  if (!sample.text.includes('\\')) return 'double-quote';
  const trial = (style: Escape): Trial => trialOf(sample, start, { ...dialect, escape: style }, width);
  const standard = trial('double-quote');
  const spark = trial('backslash');
  if (spark.explainsEveryBackslash && spark.rows > standard.rows) return 'backslash';

  // Snowflake's default unload quotes nothing, and its \N gives it away even where no delimiter is escaped.
  const snowflake = trial('backslash-unquoted');
  const mends = snowflake.rows > standard.rows || (snowflake.rows === standard.rows && snowflake.hasOddCell('\\N'));
  return mends && snowflake.explainsEveryBackslash && !snowflake.hasOddCell('"')
    ? 'backslash-unquoted'
    : 'double-quote';
}
