import { LedgerSieve } from '../../src/changes/ledger-sieve.ts';
import { chunkRowsFor, deliver } from '../../src/deliver/delivery.ts';
import { Pacer } from '../../src/deliver/pacer.ts';
import { NO_PROGRESS } from '../../src/deliver/progress.ts';
import { braze } from '../../src/destinations/braze/index.ts';
import { formatSettings } from '../../src/formats/settings.ts';
import { ChunkFeed } from '../../src/prepare/feed.ts';
import { Preparation } from '../../src/prepare/preparation.ts';
import { bytesInMemory } from '../../src/rows/bytes.ts';

/**
 * Loads rows into a Braze stand-in in this process, from reading to checkpoints, without Temporal.
 * Each of `crashes` kills one attempt at that step, which is a request or a write to the ledger.
 */
export async function load(
  server,
  ledger,
  rows,
  { to, connection, crashes = [], resendWindow = 20, onDoubt = 'resend' } = {},
) {
  const target = braze.target.parse({ dataType: 'attributes', ...to });
  const settings = braze.connection.parse({ url: server.url, apiKey: server.apiKey, rateLimit: 'off', ...connection });
  const [destination, comparer] = await Promise.all([
    braze.connect(settings, target),
    braze.comparer(settings, target),
  ]);
  const { plan: encoderPlan, writer } = await destination.open({}, new AbortController().signal);
  const text = typeof rows === 'string' ? rows : rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  const content = { name: 'rows.jsonl', format: formatSettings.parse({}), bytes: bytesInMemory(Buffer.from(text)) };
  const plan = { fields: new Map(), hashSalt: '', isReplay: false, destination: 'braze', encoderPlan };
  const run = { progress: NO_PROGRESS, rejects: [] };

  async function attempt(stepsLeft) {
    const killed = new AbortController();
    const step = () => {
      if (stepsLeft-- === 0) killed.abort(new Error('killed'));
      killed.signal.throwIfAborted();
    };
    const preparation = await Preparation.open(content, plan);
    const transact = async (work) => {
      step();
      return ledger.transaction(work);
    };
    await deliver({
      feed: new ChunkFeed(preparation, run.progress.position, chunkRowsFor(resendWindow, writer.limits)),
      writer: {
        ...writer,
        async write(batch) {
          step();
          const reply = await writer.write(batch, new AbortController().signal);
          step();
          return reply;
        },
      },
      sieve: ledger && comparer && new LedgerSieve(comparer, transact),
      pacer: new Pacer(ledger?.budgets),
      permit: { halt: killed.signal, lost: killed.signal, held: async () => {} },
      progress: run.progress,
      resendWindow,
      onDoubt,
      maxRejected: Number.POSITIVE_INFINITY,
      async save({ progress, rejects }) {
        step();
        run.progress = structuredClone(progress);
        run.rejects.push(...rejects);
      },
      report() {},
    });
  }

  for (const steps of crashes)
    await attempt(steps).catch((error) => error.message === 'killed' || Promise.reject(error));
  await attempt(Number.POSITIVE_INFINITY);
  await destination.close();
  return { ...run.progress, rejects: run.rejects };
}
