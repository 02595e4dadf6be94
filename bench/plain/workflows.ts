import { executeChild, proxyActivities } from '@temporalio/workflow';

const { nothing } = proxyActivities<{ nothing(): Promise<void> }>({ startToCloseTimeout: '1m' });

export function child(): Promise<void> {
  return nothing();
}

export async function parent(children: number, atOnce: number): Promise<void> {
  let started = 0;
  async function lane(): Promise<void> {
    while (started++ < children) await executeChild(child);
  }
  await Promise.all(Array.from({ length: atOnce }, lane));
}
