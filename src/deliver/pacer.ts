import { sleep } from '../waiting.ts';
import type { Budget } from './writer.ts';

/** The schedule that all workers share. Times are relative, so that their clocks need not agree. */
export interface Schedule {
  /** Books the next `spanMs` of a budget, and returns how long from now it starts. */
  book(key: string, spanMs: number): Promise<number>;
  /** Books everything up to `ms` from now. */
  block(key: string, ms: number): Promise<void>;
}

/** The part of a budget that this process has booked. */
interface Booking {
  nextAt: number;
  turns: number;
  heldUntil: number;
  queue: Promise<unknown>;
  /** How to tell each request in the queue of a long hold. */
  readonly waiting: Set<() => void>;
}

// A booking costs a ledger write, so it covers several requests. Others learn of a hold at their next one.
const BOOKING_MS = 50;
// Requests do not arrive as evenly as they leave.
const MARGIN = 1.02;
const REBOOK_MS = 1000;
/** A shorter hold is not worth reporting. */
export const LONG_HOLD_MS = 5000;
// A budget that is booked for more turns than this was held by a reply, and is not just busy.
const MOST_TURNS_AHEAD = 50;

/** Spaces requests evenly, so that no window of the destination's ever holds more than its budget. */
export class Pacer {
  readonly #schedule: Schedule;
  readonly #bookings = new Map<string, Booking>();

  constructor(schedule: Schedule) {
    this.#schedule = schedule;
  }

  /** Waits for a turn to send one request. Turns are given in the order asked, so no run starves another. */
  turn(budget: Budget, signal: AbortSignal, onLongHold: () => void): Promise<void> {
    const booking = this.#booking(budget.key);
    return new Promise((resolve) => {
      const leave = (): void => {
        signal.removeEventListener('abort', leave);
        booking.waiting.delete(onLongHold);
        resolve();
      };
      booking.waiting.add(onLongHold);
      signal.addEventListener('abort', leave);
      booking.queue = booking.queue.then(() => this.#take(booking, budget, signal)).then(leave);
    });
  }

  async hold({ key }: Budget, until: number): Promise<void> {
    const booking = this.#booking(key);
    if (until <= booking.heldUntil) return;
    booking.heldUntil = until;
    booking.turns = 0;
    // If the others cannot be told now, their own next reply tells them.
    await this.#schedule.block(key, until - Date.now()).catch(() => {});
  }

  async #take(booking: Booking, { key, requests, perMs }: Budget, signal: AbortSignal): Promise<void> {
    const gapMs = (perMs / requests) * MARGIN;
    while (!signal.aborted) {
      const now = Date.now();
      if (now < booking.heldUntil) {
        if (booking.heldUntil - now > LONG_HOLD_MS) for (const tell of booking.waiting) tell();
        await sleep(Math.min(booking.heldUntil - now, REBOOK_MS), signal);
      } else if (booking.turns === 0 || now > booking.nextAt + Math.max(gapMs, BOOKING_MS)) {
        // While the ledger is down nothing may be sent. The run's lease says why.
        await this.#book(booking, key, gapMs).catch(() => sleep(REBOOK_MS, signal));
      } else if (now < booking.nextAt) {
        await sleep(booking.nextAt - now, signal);
      } else {
        booking.nextAt += gapMs;
        booking.turns -= 1;
        return;
      }
    }
  }

  async #book(booking: Booking, key: string, gapMs: number): Promise<void> {
    const turns = Math.ceil(BOOKING_MS / gapMs);
    const startsInMs = await this.#schedule.book(key, Math.ceil(turns * gapMs));
    booking.nextAt = Date.now() + startsInMs;
    booking.turns = turns;
    if (startsInMs > MOST_TURNS_AHEAD * gapMs) booking.heldUntil = Math.max(booking.heldUntil, booking.nextAt);
  }

  #booking(key: string): Booking {
    const booking = this.#bookings.get(key) ?? {
      nextAt: 0,
      turns: 0,
      heldUntil: 0,
      queue: Promise.resolve(),
      waiting: new Set(),
    };
    this.#bookings.set(key, booking);
    return booking;
  }
}
