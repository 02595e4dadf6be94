import { expect } from 'vitest';
import { eventually } from './world.ts';

/** The sync's first run, once its counts or its status match. */
export function firstRun(sync, wanted) {
  return eventually(async () => {
    const [run] = await sync.runs();
    expect(run).toMatchObject(wanted);
    return run;
  });
}

/** Has Braze give this answer to everything, until the returned function is called. */
export function answerAll(world, interception) {
  world.braze.intercept = () => interception;
  return () => {
    world.braze.intercept = undefined;
  };
}

export function subjects(world) {
  return world.smtp.mail.map(({ subject }) => subject);
}
