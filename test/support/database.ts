import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { inject } from 'vitest';

export async function query(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The URL of a new, empty database on the shared PostgreSQL server. */
export async function createDatabase() {
  const name = `test_${randomUUID().replaceAll('-', '')}`;
  await query(inject('postgres'), `create database ${name}`);
  return Object.assign(new URL(inject('postgres')), { pathname: name }).href;
}
