import { randomUUID } from 'node:crypto';
import { type Kysely, sql } from 'kysely';
import type { Engine } from '../engine.ts';

export async function createTables(db: Kysely<unknown>, { bytesType, clustered }: Engine): Promise<void> {
  const statements = [
    sql`create table ledger (id text primary key)`,
    sql`insert into ledger (id) values (${randomUUID()})`,
    sql`create table syncs (
      name text primary key, state text not null, began_at bigint not null, takes_from bigint not null,
      container text not null, folder text not null, queue text not null, destination text not null,
      revision bigint not null default 0, poller text,
      list_marker text, list_due_at bigint not null default 0, list_started_at bigint not null default 0,
      list_unsettled bigint not null default 0, list_unsettled_at bigint, mail_due_at bigint not null default 0,
      webhook_due_at bigint not null default 0)`,
    sql`create table ignored (
      sync text not null, reason text not null, count bigint not null, primary key (sync, reason))`,
    sql`create table runs (
      id text primary key, sync text not null, origin text not null,
      file text not null, file_key text not null, etag text not null, modified_at bigint not null, size bigint,
      status text not null, approved integer not null default 0, progress text not null, error text,
      queued_at bigint not null, offered_at bigint not null default 0, started_at bigint, finished_at bigint,
      layout text, mappings text, lease_owner text, lease_until bigint not null default 0)`,
    sql`create index runs_by_status on runs (sync, status, modified_at, id)`,
    sql`create index runs_by_file on runs (sync, file_key, id)`,
    sql`create index runs_by_sync on runs (sync, id)`,
    sql`create table versions (
      sync text not null, file_key text not null, etag text not null, modified_at bigint not null,
      size bigint, md5 text, sighting text not null, run_id text, primary key (sync, file_key, etag))`,
    sql`create table ranges (
      run_id text not null, start bigint not null, length bigint not null, digest text not null,
      primary key (run_id, start, length))`,
    sql`create table rejects (
      run_id text not null, "row" bigint not null, code text not null, detail text not null,
      created_at bigint not null, replayed_in text, primary key (run_id, "row"))`,
    sql`create index rejects_by_age on rejects (created_at)`,
    sql`create table replays (run_id text primary key, bytes ${bytesType} not null, origin text not null)`,
    sql`create table messages (
      sync text not null, id text not null, run_id text not null, receipt text not null, seen_at bigint not null,
      primary key (sync, id, run_id))`,
    sql`create index messages_by_run on messages (run_id)`,
    sql`create table waits (
      sync text not null, part text not null, run_id text, code text not null, message text not null,
      since bigint not null, urgent integer not null, alerted integer not null default 0, primary key (sync, part))`,
    sql`create table notices (
      id text primary key, sync text not null, channel text not null, content text not null, sent_at bigint)`,
    sql`create index notices_by_sync on notices (sync, channel, sent_at)`,
    sql`create table queries (
      run_id text primary key, sync text not null, chain text not null, seq bigint not null, detail text not null)`,
    sql`create index queries_by_sync on queries (sync, seq)`,
    sql`create table segments (
      sync text not null, chain text not null, run_id text not null, first_row bigint not null,
      first_key text not null, last_key text not null, members text not null, primary key (run_id, first_row))`,
    sql`create index segments_by_key on segments (sync, chain, last_key, first_key, run_id)`,
    sql`create table memories (
      space text not null, kind text not null, subject text not null, expires_at bigint not null,
      entry ${bytesType} not null, primary key (space, kind, subject)) ${clustered}`,
    sql`create table concealments (
      sync text not null, field text not null, rule text not null, primary key (sync, field))`,
    sql`create table told (sync text not null, key text not null, primary key (sync, key))`,
    sql`create table tracking (
      id text not null, run_id text not null, records text not null, created_at bigint not null,
      primary key (run_id, id))`,
    sql`create index tracking_by_age on tracking (created_at)`,
    sql`create table budgets (key text primary key, booked_until bigint not null)`,
  ];
  for (const statement of statements) await statement.execute(db);
}
