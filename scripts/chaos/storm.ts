import pg from 'pg';
import type { Headgate, RunReport } from '../../src/index.ts';
import { pollUntil } from '../../src/waiting.ts';
import { startLink } from '../../standins/link.ts';
import { startPostgres } from '../../standins/postgres.ts';
import { CONTAINER, openSandbox, type Sandbox } from '../sandbox.ts';
import { Dice } from './dice.ts';
import { interceptor, MISHAPS, type Scene } from './mishaps.ts';
import { Tally } from './tally.ts';
import { judge, type Verdict } from './verdict.ts';
import { bytesOf, type PlannedFile, planFiles, SYNCS } from './workload.ts';

export interface Settings {
  readonly seed: number;
  readonly files: number;
  readonly rows: number;
  /** How often each mishap strikes. */
  readonly rounds: number;
  readonly mishaps: readonly string[];
  /** After this, what has not arrived counts as lost. */
  readonly minutes: number;
}

const WORKERS = 3;
const BRAZE_LATENCY_MS = 20;

async function setScene(cleanup: AsyncDisposableStack, { seed, rows }: Settings): Promise<[Scene, Headgate]> {
  const postgres = cleanup.adopt(await startPostgres(), ({ close }) => close());
  const ledger = cleanup.adopt(await startLink(postgres.url), ({ cut }) => cut());
  // Low, so that the syncs continue as new many times with files in flight.
  const sandbox = await openSandbox(cleanup, { dynamicConfig: { 'limit.historyCount.suggestContinueAsNew': 100 } });
  const settingsOf = (name: string): object => ({
    from: { source: 'lake', queue: name, folder: `${name}/`, visibilityTimeout: '10s', listEvery: '5s', settle: '1s' },
    to: { destination: 'braze', dataType: name },
    notify: { emails: ['data@example.com'] },
  });
  const syncs = Object.fromEntries(SYNCS.map((name) => [name, settingsOf(name)]));
  const client = await sandbox.configure({ ledger: ledger.url, syncs });
  await Promise.all(SYNCS.map((name) => sandbox.azurite.queues.createQueue(name)));
  const workers = await Promise.all(Array.from({ length: WORKERS }, () => sandbox.startWorker()));
  await Promise.all(SYNCS.map((name) => client.start(name)));
  const scene = { sandbox, workers, ledger, tally: new Tally(rows), dice: new Dice(seed, 'victims') };
  sandbox.braze.latencyMs = BRAZE_LATENCY_MS;
  sandbox.braze.intercept = interceptor(scene, new Dice(seed, 'noise'));
  sandbox.braze.onApplied = ({ object }): void => scene.tally.noteArrival(object);
  return [scene, client];
}

async function upload({ grid }: Sandbox, file: PlannedFile): Promise<void> {
  const blob = await grid.upload(CONTAINER, file.name, bytesOf(file));
  for (let sent = 0; sent < file.events; sent++) await grid.publish(file.sync, blob);
}

async function messagesLeft({ azurite }: Sandbox): Promise<number> {
  const queues = await Promise.all(SYNCS.map((name) => azurite.queues.getQueueClient(name).getProperties()));
  return queues.reduce((sum, { approximateMessagesCount = 0 }) => sum + approximateMessagesCount, 0);
}

async function deadlocksIn(url: string): Promise<number> {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client.query('select sum(deadlocks)::int from pg_stat_database').finally(() => client.end());
  return rows[0].sum;
}

/** Each mishap gets its share of the files, and strikes once a quarter as many rows as those hold have arrived. */
async function rage(scene: Scene, files: readonly PlannedFile[], deck: string[], timeUp: AbortSignal): Promise<void> {
  const { sandbox, tally } = scene;
  const startOf = (turn: number): number => Math.round((files.length * turn) / deck.length);
  for (const [turn, mishap] of deck.entries()) {
    const share = files.slice(startOf(turn), startOf(turn + 1));
    const enough = tally.arrived + share.reduce((sum, { rows }) => sum + rows, 0) / 4;
    const uploads = Promise.all(share.map((file) => upload(sandbox, file)));
    await Promise.all([uploads, pollUntil(async () => tally.arrived >= enough, 10, timeUp)]);
    if (timeUp.aborted) return;
    console.error(`${Math.round(process.uptime())} s, ${tally.arrived} rows: ${mishap}`);
    await MISHAPS[mishap]?.(scene);
  }
}

export async function runStorm(settings: Settings): Promise<Verdict> {
  const { seed, rounds, mishaps, minutes } = settings;
  await using cleanup = new AsyncDisposableStack();
  const [scene, client] = await setScene(cleanup, settings);
  const { sandbox, workers, tally } = scene;
  const files = planFiles(settings.files, settings.rows, new Dice(seed, 'files'));
  const deck = new Dice(seed, 'deck').shuffled(Array.from({ length: rounds }, () => mishaps).flat());
  const timeUp = AbortSignal.timeout(minutes * 60_000);
  await rage(scene, files, deck, timeUp);

  const allRuns = async (): Promise<RunReport[]> => (await Promise.all(SYNCS.map((name) => client.runs(name)))).flat();
  const hasCalmed = async (): Promise<boolean> =>
    (await allRuns()).filter(({ finishedAt }) => finishedAt).length >= files.length &&
    (await messagesLeft(sandbox)) === 0;
  await pollUntil(hasCalmed, 500, timeUp);

  const { figures, broken } = judge(files, tally, await allRuns());
  const mustBeZero = {
    messagesLeft: await messagesLeft(sandbox),
    usersInTwoRequestsAtOnce: sandbox.braze.overlaps,
    deadlocks: await deadlocksIn(scene.ledger.url),
    callsBeyondTheRoles: sandbox.guard.violations.length,
    workersThatDied: workers.filter(({ child }) => child.exitCode !== null || child.signalCode !== null).length,
  };
  const others = Object.entries(mustBeZero).flatMap(([name, count]) => (count > 0 ? `${name} is ${count}` : []));
  if (broken.length + others.length > 0) for (const { stderr } of workers) console.error(stderr.slice(-3000));
  return {
    figures: { mishaps: deck.length, ...figures, ...mustBeZero, seconds: Math.round(process.uptime()) },
    broken: [...broken, ...others],
  };
}
