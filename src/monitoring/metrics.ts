import { subscribe } from 'node:diagnostics_channel';
import { Counter, collectDefaultMetrics, Gauge, Registry } from '@prometheus-io/client';
import type { DiagnosticsChannel } from 'undici';
import type { Counts } from '../deliver/progress.ts';
import { RUN_STATUSES } from '../ledger/tables.ts';
import type { SyncContext } from '../runs/context.ts';
import { within } from '../waiting.ts';

const OUTCOMES = ['delivered', 'unchanged', 'rejected'] as const;
const STATES = ['active', 'paused', 'stopped'] as const;
// Well inside Prometheus's own time limit, so that one silent part does not cost the whole scrape.
const READING_MS = 5000;

type GaugeValue = readonly [value: number | undefined, labels?: Readonly<Record<string, string>>];

/** A gauge that is read anew at each scrape, and so is the same on every worker. */
interface SharedGauge {
  readonly help: string;
  readonly labels?: readonly string[];
  read(context: SyncContext, signal: AbortSignal): Promise<GaugeValue[]>;
}

function seconds(ms: number | undefined): number | undefined {
  return ms === undefined ? undefined : ms / 1000;
}

const GAUGES: Readonly<Record<string, SharedGauge>> = {
  headgate_runs: {
    help: 'Runs in the ledger, by status',
    labels: ['status'],
    async read({ ledger, sync }) {
      const counts = await ledger.runs.countByStatus(sync.name);
      return RUN_STATUSES.map((status) => [counts[status] ?? 0, { status }]);
    },
  },
  headgate_lag_seconds: {
    help: 'How long ago the oldest run that is queued, held or running was queued',
    async read({ ledger, sync }) {
      const oldest = await ledger.runs.oldestOpen(sync.name);
      return [[oldest === undefined ? 0 : seconds(Date.now() - oldest)]];
    },
  },
  headgate_last_file_timestamp_seconds: {
    help: 'When the latest new file was found',
    read: async ({ ledger, sync }) => [[seconds(await ledger.runs.lastArrival(sync.name))]],
  },
  headgate_queue_messages: {
    help: 'Messages in the Azure queue, hidden ones included',
    read: async ({ source }, signal) => [[source.kind === 'files' ? await source.queue?.depth(signal) : undefined]],
  },
  headgate_sync_state: {
    help: '1 for the state that the sync is in',
    labels: ['state'],
    async read({ ledger, sync }) {
      const present = (await ledger.syncs.get(sync.name))?.state ?? 'stopped';
      return STATES.map((state) => [Number(state === present), { state }]);
    },
  },
  headgate_waiting_seconds: {
    help: 'How long the sync has been waiting, by fault code',
    labels: ['code'],
    async read({ ledger, sync }) {
      const oldestLast = (await ledger.waits.of(sync.name)).reverse();
      return oldestLast.map(({ code, since }) => [seconds(Date.now() - since), { code }]);
    },
  },
};

/** One worker's metrics. Labels are names and codes, and never a file's name or a row. */
export class Metrics {
  readonly registry = new Registry();
  readonly #rows = this.#counter('headgate_rows_total', 'Rows that this worker has settled', 'sync', 'outcome');
  readonly #resent = this.#counter('headgate_rows_resent_total', 'Rows that may have arrived twice', 'sync');

  constructor(contexts: readonly SyncContext[]) {
    collectDefaultMetrics({ register: this.registry });
    for (const [name, gauge] of Object.entries(GAUGES)) this.#addGauge(name, gauge, contexts);
    const none = { delivered: 0, unchanged: 0, rejected: 0, resent: 0 };
    for (const { sync } of contexts) this.countRows(sync.name, none, none);
    this.#countThrottles(contexts);
  }

  countRows(sync: string, before: Counts, after: Counts): void {
    for (const outcome of OUTCOMES) this.#rows.inc({ sync, outcome }, Math.max(0, after[outcome] - before[outcome]));
    this.#resent.inc({ sync }, Math.max(0, after.resent - before.resent));
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter<string> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #countThrottles(contexts: readonly SyncContext[]): void {
    const throttled = this.#counter('headgate_throttled_requests_total', 'Requests answered with HTTP 429', 'host');
    // Only destinations count: a webhook's host may be part of its secret.
    const urls = contexts.map(({ sync }) => URL.parse((sync.destination.connection() as { url?: string }).url ?? ''));
    const hosts = new Set(urls.flatMap((url) => (url?.protocol.startsWith('http') ? url.host : [])));
    for (const host of hosts) throttled.inc({ host }, 0);
    subscribe('undici:request:headers', (message) => {
      const { request, response } = message as DiagnosticsChannel.RequestHeadersMessage;
      const host = response.statusCode === 429 && URL.parse(String(request.origin))?.host;
      if (host && hosts.has(host)) throttled.inc({ host });
    });
  }

  /** What cannot be read is left out, because an old or a made-up value would hide an outage. */
  #addGauge(name: string, { help, labels = [], read }: SharedGauge, contexts: readonly SyncContext[]): void {
    async function readingsOf(context: SyncContext): Promise<GaugeValue[]> {
      const readings = await within(READING_MS, (signal) => read(context, signal));
      return (readings ?? []).map(([value, own]) => [value, { sync: context.sync.name, ...own }]);
    }
    const gauge = new Gauge({
      name,
      help,
      labelNames: ['sync', ...labels],
      registers: [this.registry],
      async collect(): Promise<void> {
        const readings = (await Promise.all(contexts.map(readingsOf))).flat();
        gauge.reset();
        for (const [value, labels = {}] of readings) if (value !== undefined) gauge.set(labels, value);
      },
    });
  }
}
