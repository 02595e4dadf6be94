import { type SpawnOptions, spawn } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { basename, delimiter, resolve } from 'node:path';

/**
 * Becomes the server, and leaves behind a watcher that stops it once stdin closes. The kernel closes that pipe
 * however the parent ends, so no signal handler is needed and even `kill -9` leaves nothing running.
 */
const TETHER = `
exec 3<&0
( {
  trap '' INT TERM
  read -r _ <&3
  kill -s "$0" 0
  tries=0
  while kill -0 $$ && [ $((tries += 1)) -le 100 ]; do command -p sleep 0.1; done
  kill -s KILL 0
} >/dev/null 2>&1 & )
exec "$@" </dev/null 3<&-
`;

const KEPT_OUTPUT_CHARS = 4000;
const START_TIMEOUT_MS = 90_000;

interface ChildServerOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> {
  /** What the server prints once it listens. */
  readonly ready: RegExp;
  readonly stopSignal?: 'TERM' | 'INT';
}

export interface ChildServer {
  readonly announcement: RegExpExecArray;
  /** Resolves once the process is gone. One that ignores the stop signal is killed after 10 s. */
  close(): Promise<void>;
}

/** Runs a server in its own process group, out of the reach of Ctrl-C, for as long as this process lives. */
export async function startChildServer(
  program: string,
  args: readonly string[],
  { ready, stopSignal = 'TERM', ...options }: ChildServerOptions,
): Promise<ChildServer> {
  const child = spawn('/bin/sh', ['-c', TETHER, stopSignal, program, ...args], { ...options, detached: true });
  const ended = new Promise((done) => child.once('close', done));
  const close = async (): Promise<void> => {
    child.stdin.destroy();
    await ended;
  };

  const started = Promise.withResolvers<RegExpExecArray>();
  let output = '';
  const fail = (what: string): void => started.reject(new Error(`${basename(program)} ${what}: ${output.trim()}`));
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = output.slice(-KEPT_OUTPUT_CHARS) + text;
      const announcement = ready.exec(output);
      if (announcement) started.resolve(announcement);
    });
  }
  child.once('error', started.reject).once('close', () => fail('stopped before it was ready'));
  const timer = setTimeout(fail, START_TIMEOUT_MS, `was not ready after ${START_TIMEOUT_MS / 1000} s`);
  try {
    return { announcement: await started.promise, close };
  } catch (error) {
    await close();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

export function findOnPath(program: string): string | undefined {
  const candidates = (process.env.PATH ?? '').split(delimiter).map((folder) => resolve(folder, program));
  return candidates.find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
