import { isDeepStrictEqual } from 'node:util';
import { printable } from '../../src/printable.ts';
import type { RunReport } from '../../src/runs/report.ts';
import type { Demo } from './demo.ts';

const MOST_REJECTS_SHOWN = 5;

export function heading(text: string): void {
  console.log(`\n${text}`);
}

export function say(text: string, depth = 1): void {
  console.log('  '.repeat(depth) + printable(text));
}

export function lines(...rows: string[]): Buffer {
  return Buffer.from(`${rows.join('\n')}\n`);
}

export async function showRun({ headgate }: Demo, run: RunReport): Promise<void> {
  const counts = (['delivered', 'unchanged', 'rejected'] as const)
    .filter((outcome) => outcome === 'delivered' || run[outcome] > 0)
    .map((outcome) => `${run[outcome]} ${outcome}`);
  say(`${run.file}: ${run.status}, ${counts.join(', ')}`);
  if (run.error) say(run.error, 2);
  let shown = 0;
  for await (const { row, message } of headgate.rejects(run.sync, { run: run.id })) {
    say(`✗ row ${row}: ${message}`, 2);
    if (++shown === MOST_REJECTS_SHOWN) break;
  }
}

export function expectSame(what: string, actual: unknown, expected: unknown): void {
  if (isDeepStrictEqual(actual, expected)) return;
  throw new Error(`${what} should be ${JSON.stringify(expected)}, but is ${JSON.stringify(actual)}`);
}

/** Prints what a destination got, and throws unless it is what was expected, in any order. */
export function showArrivals(arrived: readonly object[], expected: readonly object[]): void {
  const textsOf = (objects: readonly object[]): string[] => objects.map((object) => JSON.stringify(object)).sort();
  for (const text of textsOf(arrived)) say(`→ ${text}`, 2);
  expectSame('What arrived', textsOf(arrived), textsOf(expected));
}

/** What Braze accepts while `step` runs. */
export async function brazeArrivals({ sandbox }: Demo, step: () => Promise<void>): Promise<object[]> {
  const arrived: object[] = [];
  sandbox.braze.onApplied = ({ object }): void => void arrived.push(object);
  await step();
  sandbox.braze.onApplied = undefined;
  return arrived;
}
