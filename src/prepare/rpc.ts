import type { MessagePort } from 'node:worker_threads';
import { Fault } from '../fault.ts';

type Methods<T> = { [Name in keyof T]: (...args: never[]) => Promise<unknown> };

/** A Fault travels as its fields, because cloning an Error drops them. */
type Thrown = { readonly fault: ConstructorParameters<typeof Fault> } | { readonly error: unknown };

type Envelope =
  | { readonly id: number; readonly method: string; readonly args: unknown[] }
  | { readonly id: number; readonly result: unknown }
  | ({ readonly id: number } & Thrown);

export type Call<Remote extends Methods<Remote>> = <Name extends keyof Remote & string>(
  method: Name,
  ...args: Parameters<Remote[Name]>
) => ReturnType<Remote[Name]>;

/** The memory that goes with a method's result, without a copy. This end cannot use it afterwards. */
type Moves<Local extends Methods<Local>> = {
  readonly [Name in keyof Local]?: (result: Awaited<ReturnType<Local[Name]>>) => ArrayBuffer[];
};

/** Serves `local` on a port, and calls what the other end serves. Calls fail once the port has closed. */
export function connect<Local extends Methods<Local>, Remote extends Methods<Remote>>(
  port: MessagePort,
  local: Local,
  moves: Moves<Local>,
): Call<Remote> {
  const waiting = new Map<number, PromiseWithResolvers<unknown>>();
  let lastId = 0;
  let closed: Error | undefined;

  async function answer(id: number, method: string, args: unknown[]): Promise<void> {
    try {
      const result = await local[method as keyof Local](...(args as never[]));
      port.postMessage({ id, result }, moves[method as keyof Local]?.(result as never));
    } catch (error) {
      const thrown: Thrown = error instanceof Fault ? { fault: [error.kind, error.code, error.message] } : { error };
      port.postMessage({ id, ...thrown });
    }
  }

  port.on('message', (message: Envelope): void => {
    if ('method' in message) return void answer(message.id, message.method, message.args);
    const call = waiting.get(message.id);
    waiting.delete(message.id);
    if ('result' in message) call?.resolve(message.result);
    else call?.reject('fault' in message ? new Fault(...message.fault) : message.error);
  });
  port.once('close', (): void => {
    closed = new Error('The thread that prepares rows has stopped');
    for (const call of waiting.values()) call.reject(closed);
  });

  return ((method: string, ...args: unknown[]): Promise<unknown> => {
    if (closed) return Promise.reject(closed);
    const call = Promise.withResolvers<unknown>();
    waiting.set(++lastId, call);
    port.postMessage({ id: lastId, method, args });
    return call.promise;
  }) as unknown as Call<Remote>;
}
