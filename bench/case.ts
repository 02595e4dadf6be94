import type { Measurement, Stage } from './stage.ts';

export interface Options {
  readonly rounds: number;
  /** Multiplies the rows of each data set. */
  readonly scale: number;
  readonly seed: number;
}

/** Returns its figures, a line for each. Throws if a result was wrong. */
export type Case = (stage: Stage, options: Options) => Promise<string[]>;

export type Contenders = Record<string, () => Promise<Measurement>>;

export function quantile(numbers: readonly number[], share: number): number {
  return numbers.toSorted((a, b) => a - b)[Math.ceil(numbers.length * share) - 1] as number;
}

export function whole(number: number): string {
  return Math.round(number).toLocaleString('en-US');
}

export function requireEqual(what: string, found: unknown, wanted: unknown): void {
  if (found !== wanted) throw new Error(`${what}: ${found}, not ${wanted}`);
}

/** Runs the contenders in turns. The first is the baseline, and a ratio is the median of the rounds' ratios of speed. */
export async function race(contenders: Contenders, count: number, unit: string, rounds: number): Promise<string[]> {
  const results = new Map(Object.keys(contenders).map((name): [string, Measurement[]] => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) results.get(name)?.push(await measure());
  }
  const [baseline = []] = results.values();
  return [...results].map(([name, all]) => {
    const median = (key: keyof Measurement): number =>
      quantile(
        all.map((one) => one[key] ?? Number.NaN),
        0.5,
      );
    const ratios = all.map(({ seconds }, round) => (baseline[round] as Measurement).seconds / seconds);
    const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
    return [
      name.padEnd(18),
      `${median('seconds').toFixed(2)} s`.padStart(9),
      `${whole(count / median('seconds'))} ${unit}/s`.padStart(17),
      (median('cpuSeconds') ? `${median('cpuSeconds').toFixed(1)} CPU s` : '').padStart(12),
      (median('peakMb') ? `${whole(median('peakMb'))} MB` : '').padStart(9),
      all === baseline ? '' : `  ${quantile(ratios, 0.5).toFixed(2)} times the speed (${range})`,
    ].join('');
  });
}
