import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Config } from '../config/config.ts';
import { Fault } from '../fault.ts';

export const LOCAL_PORT = 7233;

export interface TemporalTarget {
  readonly options: ReturnType<typeof loadClientConnectConfig>['connectionOptions'] & { readonly address: string };
  readonly namespace: string;
  readonly taskQueue: string;
  /** Whether the config or the environment names a server. */
  readonly isConfigured: boolean;
}

/** The config's `temporal` wins over the `TEMPORAL_*` variables and profiles. */
export function temporalTarget(config: Config): TemporalTarget {
  const settings = config.temporal();
  const environment = loadClientConnectConfig();
  const address = settings.address ?? environment.connectionOptions.address;
  return {
    options: { ...environment.connectionOptions, address: address ?? `127.0.0.1:${LOCAL_PORT}` },
    namespace: settings.namespace ?? environment.namespace ?? 'default',
    taskQueue: settings.taskQueue,
    isConfigured: address !== undefined,
  };
}

export function temporalUnreachable({ options }: TemporalTarget): Fault {
  return new Fault(
    'wait',
    'temporal_unreachable',
    `Temporal at ${options.address} is not answering. Run \`headgate up\` for a local one, or check temporal.address and the TEMPORAL_* variables.`,
  );
}
