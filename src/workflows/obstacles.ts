import type { ActivityOptions } from '@temporalio/workflow';
import type { Problem } from '../fault.ts';
import type { Incident, Obstacle } from './contract.ts';
import { SEVERAL_WORKERS, sendAlert, sendAllClear } from './policies.ts';

const LONGEST_PAUSE_MS = 10_000;
// An obstacle that is back this soon never went away.
const SAME_INCIDENT_MS = 60_000;

/** Keeps track of what stands in one sync's way, and tells of each incident once. */
export class Obstacles {
  readonly #sync: string;
  incident: Incident | undefined;

  constructor(sync: string, incident: Incident | undefined) {
    this.#sync = sync;
    this.incident = incident;
  }

  get present(): Obstacle | null {
    return this.incident?.isPresent ? this.incident.obstacle : null;
  }

  /** For an activity that may meet the obstacle again. */
  get detour(): ActivityOptions {
    return this.#isRecent ? SEVERAL_WORKERS : {};
  }

  get #isRecent(): boolean {
    return (
      this.incident !== undefined &&
      (this.incident.isPresent || Date.now() - this.incident.lastSeenAt < SAME_INCIDENT_MS)
    );
  }

  /** Returns how long to pause before the next try. */
  meet(problem: Problem): number {
    const ongoing = this.#isRecent ? this.incident : undefined;
    const obstacle = { ...problem, since: ongoing?.obstacle.since ?? Date.now() };
    this.incident = { alerted: false, told: [], ...ongoing, obstacle, lastSeenAt: Date.now(), isPresent: true };
    return Math.min(500 + (Date.now() - obstacle.since) / 2, LONGEST_PAUSE_MS);
  }

  async alert(): Promise<void> {
    const { incident } = this;
    if (!incident || incident.alerted) return;
    const { obstacle, told } = incident;
    this.incident = { ...incident, ...(await sendAlert({ sync: this.#sync, obstacle, told }).catch(() => ({}))) };
  }

  async sendAllClear(): Promise<void> {
    const { incident } = this;
    if (!incident?.told.length) return;
    this.incident = { ...incident, told: [] };
    await sendAllClear({ sync: this.#sync, told: incident.told }).catch(() => {});
  }

  pass(): void {
    this.incident &&= { ...this.incident, isPresent: false };
  }
}
