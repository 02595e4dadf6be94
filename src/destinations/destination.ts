import type { z } from 'zod';
import type { Writer } from '../deliver/writer.ts';
import type { Finding } from '../finding.ts';
import type { Encoder } from '../prepare/encoder.ts';

/** What follows from the kind of data, where the sync's config does not say. */
export interface Traits {
  /** Rows overwrite earlier ones, so sending one twice changes nothing, and an old file could undo a newer one. */
  readonly overwrites: boolean;
  /** Sending a row twice reaches a person twice. */
  readonly contactsPeople: boolean;
  /** Rows can remove something for good. */
  readonly deletes: boolean;
  /** Rows are checked against a schema that only the destination knows. */
  readonly hasSchema: boolean;
}

/** One sync's end of a connection to a destination. */
export interface Destination<Plan> {
  /** Where the rows land, readable and without secrets. A sync that is pointed elsewhere must be told apart. */
  readonly identity: string;
  readonly writer: Writer;
  /** What the encoder must know, asked of the destination where need be. Throws a Fault. */
  plan(signal: AbortSignal): Promise<Plan>;
  /** Tests the connection and permissions. Changes nothing, and never throws. */
  check(signal: AbortSignal): Promise<Finding[]>;
  close(): Promise<void>;
}

/** A kind of destination. Loading it must stay cheap: `connect` imports the network code. */
export interface DestinationConnector<Connection, Target, Plan> {
  /** Its keys under `destinations.NAME`, other than `type` and `hashSalt`. */
  readonly connection: z.ZodObject & z.ZodType<Connection>;
  /** Its keys under a sync's `to`, other than those that every destination has. */
  readonly target: z.ZodObject & z.ZodType<Target>;
  traits(target: Target): Traits;
  /** The best plan to be had without the destination, for previewing a local file. */
  offlinePlan(target: Target): Plan;
  encoder(plan: Plan): Encoder;
  connect(connection: Connection, target: Target): Promise<Destination<Plan>>;
}
