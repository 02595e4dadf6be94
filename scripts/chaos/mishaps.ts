import { setTimeout as sleep } from 'node:timers/promises';
import { type ApiRequest, type Interception, refusal } from '../../standins/api.ts';
import type { HeadgateProcess } from '../../standins/headgate-process.ts';
import type { Link } from '../../standins/link.ts';
import type { Sandbox } from '../sandbox.ts';
import type { Dice } from './dice.ts';
import type { Sent, Tally } from './tally.ts';

/** All that a mishap can reach. */
export interface Scene {
  readonly sandbox: Sandbox;
  readonly workers: HeadgateProcess[];
  readonly ledger: Link;
  readonly tally: Tally;
  readonly dice: Dice;
  /** What Braze answers to every request, while that is set. */
  outage?: Interception;
}

const OUTAGE_MS = 3000;
// Longer than a lease and a heartbeat time-out, so that another worker takes over meanwhile.
const FREEZE_MS = 25_000;

const SERVER_ERROR = refusal(500, 'Internal Server Error');
const RATE_LIMITED = { ...refusal(429, 'API rate limit exceeded'), headers: { 'x-ratelimit-retry-after': '1' } };

/** Everyday noise, which Braze draws from for one request in a hundred. */
const NOISE: readonly Interception[] = [
  SERVER_ERROR,
  { ...SERVER_ERROR, applied: true },
  { connection: 'reset' },
  { connection: 'reset', applied: true },
];
const NOISE_SHARE = 0.01;

export function interceptor(scene: Scene, dice: Dice): (request: ApiRequest) => Interception | undefined {
  return ({ body }) => {
    const interception = scene.outage ?? (dice.roll() < NOISE_SHARE ? NOISE[dice.below(NOISE.length)] : undefined);
    if (interception?.applied) {
      for (const object of Object.values<Sent[]>(JSON.parse(body)).flat()) scene.tally.noteUnanswered(object);
    }
    return interception;
  };
}

async function replaceWorker({ sandbox, workers }: Scene, index: number, signal: NodeJS.Signals): Promise<void> {
  await workers[index]?.end(signal);
  workers[index] = await sandbox.startWorker();
}

function brazeAnswers(outage: Interception): (scene: Scene) => Promise<void> {
  return async (scene) => {
    scene.outage = outage;
    await sleep(OUTAGE_MS);
    scene.outage = undefined;
  };
}

/** Each strikes while rows are arriving, and returns once its cause is gone. */
export const MISHAPS: Readonly<Record<string, (scene: Scene) => Promise<void>>> = {
  /** Two of the three, so that it seldom misses the files in flight. */
  async kill(scene: Scene): Promise<void> {
    scene.tally.noteCrash();
    const [, ...victims] = scene.dice.shuffled([...scene.workers.keys()]);
    await Promise.all(victims.map((index) => replaceWorker(scene, index, 'SIGKILL')));
  },
  drain: (scene) => replaceWorker(scene, scene.dice.below(scene.workers.length), 'SIGTERM'),
  async freeze({ workers, dice, tally }: Scene): Promise<void> {
    const { child } = workers[dice.below(workers.length)] as HeadgateProcess;
    tally.noteCrash();
    child.kill('SIGSTOP');
    await sleep(FREEZE_MS);
    child.kill('SIGCONT');
  },
  temporal: ({ sandbox }) => sandbox.restartTemporal(() => sleep(OUTAGE_MS)),
  async ledger({ ledger, tally }: Scene): Promise<void> {
    // An attempt that is cancelled now cannot store its progress.
    tally.noteCrash();
    await ledger.cut();
    await sleep(OUTAGE_MS);
    await ledger.mend();
  },
  async azure({ sandbox }: Scene): Promise<void> {
    sandbox.guard.setOutage('cut');
    await sleep(OUTAGE_MS);
    sandbox.guard.setOutage(undefined);
  },
  reset: brazeAnswers({ connection: 'reset', applied: true }),
  429: brazeAnswers(RATE_LIMITED),
  500: brazeAnswers(SERVER_ERROR),
  401: brazeAnswers(refusal(401, 'Invalid API key')),
};
