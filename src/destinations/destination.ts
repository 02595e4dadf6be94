import type { z } from 'zod';
import type { Comparer } from '../changes/comparer.ts';
import type { RowSet } from '../deliver/row-set.ts';
import type { Writer } from '../deliver/writer.ts';
import type { Finding } from '../finding.ts';
import type { Encoder } from '../prepare/encoder.ts';
import type { Surveyor } from '../rows/column-type.ts';

/** What follows from the kind of data, where the sync's config does not say. */
export interface Traits {
  /** Sending a row a second time changes nothing. */
  readonly repeatIsHarmless: boolean;
  /** An old file could undo a newer one, so files go one at a time. */
  readonly orderMatters: boolean;
  /** The columns that say whose row it is, each by itself. */
  readonly identifiers?: readonly string[];
  /** The columns that together say which row a new one overwrites. */
  readonly key?: readonly string[];
  /** A key under `to` whose value makes no sense for a query. */
  readonly needsFiles?: string;
  /** Rows message people. */
  readonly contactsPeople?: boolean;
  /** Rows can remove something for good. */
  readonly deletes?: boolean;
  /** Rows set off actions, so a first run sends the past only when it is told to. */
  readonly guardsPast?: boolean;
  /** Rows are checked against a schema that only the destination knows. */
  readonly hasSchema?: boolean;
  /** What the destination has already is left out. */
  readonly changesOnly?: boolean;
  /** The default `resendWindow`, where it should not follow from `repeatIsHarmless`. */
  readonly resendWindow?: number;
  /** The default `maxFiles`. */
  readonly maxFiles?: number;
}

/** Where the rows of a replay were first read. */
export interface RowOrigin {
  readonly run: string;
  /** Their numbers in that run, in the replay's order. */
  readonly rows: readonly number[];
}

/** The run that a destination is opened for. It is opened again at each attempt. */
export interface Load {
  readonly run: string;
  /** For a replay, the file that its rows first came from. */
  readonly file: string;
  /** The file's time, in epoch milliseconds. */
  readonly modifiedAt: number;
  /** Only for a replay. */
  readonly origin?: RowOrigin;
  readonly surveyor: Surveyor;
  /** Tells the sync's people of those things, by key, that they have not been told of before. Never a row's data. */
  tellOnce(
    things: ReadonlyMap<string, string>,
    word: (news: string[]) => { subject: string; text: string },
  ): Promise<void>;
}

/** One sync's end of a connection to a destination. `plan` and `open` throw Faults; those of `wait` are tried again. */
export interface Destination<Plan> {
  /** Where the rows land, readable and without secrets. A sync that is pointed elsewhere must be told apart. */
  readonly identity: string;
  /** What the encoder would be told, for a preview. Changes nothing. */
  plan(surveyor: Surveyor, signal: AbortSignal): Promise<Plan>;
  /** Makes the destination ready for a run. */
  open(load: Load, signal: AbortSignal): Promise<{ plan: Plan; writer: Writer }>;
  /** What earlier attempts committed, where the destination keeps that itself. Needs no input. */
  committed?(load: Load, signal: AbortSignal): Promise<RowSet>;
  /** Tests the connection and permissions. Changes nothing, and never throws. */
  check(signal: AbortSignal): Promise<Finding[]>;
  close(): Promise<void>;
}

/** A column of the table that a destination loads. */
export interface SchemaColumn {
  readonly name: string;
  /** In the destination's own words. */
  readonly type: string;
  /** Such as `key`, `masked`, `new`, `ignored` or `system`. */
  readonly notes: readonly string[];
}

/** A kind of destination. Loading it must stay cheap: `connect` imports the network code. */
export interface DestinationConnector<Connection, Target, Plan> {
  /** Its keys under `destinations.NAME`, other than `type` and `hashSalt`. */
  readonly connection: z.ZodObject & z.ZodType<Connection>;
  /** Its keys under a sync's `to`, other than those that every destination has. */
  readonly target: z.ZodObject & z.ZodType<Target>;
  traits(target: Target): Traits;
  /** The best plan to be had without the destination, for previewing a local file. */
  offlinePlan(target: Target, surveyor: Surveyor): Plan | Promise<Plan>;
  encoder(plan: Plan): Encoder;
  /** For `headgate schema`, if the destination has tables. */
  schema?(plan: Plan): SchemaColumn[];
  /** If the sync can change state that `changesOnly` relies on. Without a connection it matches nothing that is stored. */
  comparer?(connection: Connection | undefined, target: Target): Promise<Comparer | undefined>;
  connect(connection: Connection, target: Target): Promise<Destination<Plan>>;
}
