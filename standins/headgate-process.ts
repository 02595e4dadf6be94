import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const MAIN = join(import.meta.dirname, '..', 'dist', 'cli', 'main.js');

interface Exit {
  readonly status: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

interface ProcessOptions {
  readonly cwd: string;
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** The built `headgate` command, run as a user runs it. It does not outlive this process. */
export class HeadgateProcess {
  stdout = '';
  stderr = '';
  readonly child: ChildProcess;
  readonly exited: Promise<Exit>;

  constructor(args: readonly string[], { cwd, env }: ProcessOptions) {
    // A developer's own Temporal settings must not reach a server that is not ours.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
    this.child = spawn(process.execPath, [MAIN, ...args], {
      cwd,
      env: { ...Object.fromEntries(inherited), TEMPORAL_CONFIG_FILE: join(cwd, 'no-temporal.toml'), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of ['stdout', 'stderr'] as const) {
      this.child[stream]?.setEncoding('utf8').on('data', (text: string) => {
        this[stream] += text;
      });
    }
    running.add(this.child);
    this.exited = once(this.child, 'close').then(([status]) => {
      running.delete(this.child);
      return { status, stdout: this.stdout, stderr: this.stderr };
    });
  }

  /** Throws with the process's output if it exits first. */
  async printed(text: string): Promise<void> {
    const hasPrinted = (): boolean => this.stdout.includes(text) || this.stderr.includes(text);
    while (!hasPrinted()) {
      const hasExited = await Promise.race([this.exited, setTimeout(20)]);
      if (hasExited && !hasPrinted()) throw new Error(`headgate exited before it printed "${text}":\n${this.stderr}`);
    }
  }

  end(signal: NodeJS.Signals = 'SIGTERM'): Promise<Exit> {
    this.child.kill(signal);
    return this.exited;
  }
}

const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

export async function startWorker(options: ProcessOptions): Promise<HeadgateProcess> {
  const worker = new HeadgateProcess(['worker'], options);
  await worker.printed('Worker ready');
  return worker;
}
