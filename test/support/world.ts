import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { BlobServiceClient } from '@azure/storage-blob';
import { QueueServiceClient } from '@azure/storage-queue';
import { test as base, expect, inject, vi } from 'vitest';
import { stringify } from 'yaml';
import { Headgate } from '../../src/index.ts';
import { EventGrid, startRoleGuard } from '../../standins/azure/index.ts';
import { startBraze } from '../../standins/braze/index.ts';
import { HeadgateProcess, startWorker } from '../../standins/headgate-process.ts';
import { startSmtp } from '../../standins/smtp.ts';

const ENDED = ['success', 'partial', 'failed', 'superseded', 'dismissed', 'held'];

/** Repeats a check until it stops throwing. */
export function eventually(check, timeout = 90_000) {
  return vi.waitFor(check, { timeout, interval: 100 });
}

export function jsonLines(text) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** JSON Lines of `count` rows. */
export function rows(count, payloadOf = (n) => ({ n }), idOf = (n) => `u${n}`) {
  return Array.from(
    { length: count },
    (_, index) => `${JSON.stringify({ external_id: idOf(index + 1), payload: payloadOf(index + 1) })}\n`,
  ).join('');
}

export function events(count, name = 'seen') {
  return rows(count, (n) => ({ name, time: '2026-01-01T00:00:00Z', properties: { n } }));
}

/** One sync of a world. Its name is also its queue's, and its folder is its own. */
class SyncHandle {
  constructor(world, name, folder) {
    Object.assign(this, { world, name, folder });
    this.queue = world.azurite.queues.getQueueClient(name);
  }

  get settings() {
    return this.world.config.syncs[this.name];
  }

  blob(file) {
    return this.world.azurite.blobs.getContainerClient(this.world.id).getBlockBlobClient(this.folder + file);
  }

  /** With `event: false`, Event Grid loses the event. */
  upload(file, content, { event = true, ...options } = {}) {
    return this.world.grid.upload(
      this.world.id,
      this.folder + file,
      Buffer.from(content),
      event && !this.settings.schedule ? this.name : undefined,
      options,
    );
  }

  publish(blob, options) {
    return this.world.grid.publish(this.name, blob, options);
  }

  cli(command, ...args) {
    return this.world.cli(command, this.name, ...args);
  }

  runs() {
    return this.world.client.runs(this.name);
  }

  rejects() {
    return Array.fromAsync(this.world.client.rejects(this.name));
  }

  async status() {
    return (await this.world.client.status(this.name))[0];
  }

  /** Waits until there are this many runs, and each has ended or is held. */
  ended(count = 1) {
    return eventually(async () => {
      const runs = await this.runs();
      expect(runs.filter(({ status }) => ENDED.includes(status)).length, JSON.stringify(runs.slice(-3))).toBe(count);
      expect(runs).toHaveLength(count);
      return runs;
    });
  }

  waitingFor(code) {
    return eventually(async () => {
      const { waitingFor } = await this.status();
      expect(waitingFor.map((wait) => wait.code)).toContain(code);
      return waitingFor.find((wait) => wait.code === code);
    });
  }

  queueHolds(count) {
    return eventually(async () => expect((await this.queue.getProperties()).approximateMessagesCount).toBe(count));
  }
}

/** A container, a Braze, a mail server and a config of one test's own. Azure is seen through the role guard. */
export class World {
  id = `t${randomBytes(5).toString('hex')}`;
  env = {};
  processes = [];
  cleanups = [];

  async open(account = inject('azurite')) {
    const { connectionString } = account;
    this.azurite = {
      ...account,
      blobs: BlobServiceClient.fromConnectionString(connectionString),
      queues: QueueServiceClient.fromConnectionString(connectionString),
    };
    this.grid = new EventGrid(this.azurite);
    [this.folder, this.guard, this.braze, this.smtp] = await Promise.all([
      mkdtemp(join(tmpdir(), 'headgate-test-')),
      startRoleGuard(account),
      startBraze(),
      startSmtp(),
      this.azurite.blobs.createContainer(this.id),
    ]);
    this.config = {
      temporal: { address: inject('temporal'), taskQueue: this.id },
      smtp: { url: this.smtp.url, from: 'headgate@example.com' },
      sources: { lake: { type: 'azure-blob', container: this.id, connectionString: this.guard.connectionString } },
      destinations: { braze: { type: 'braze', url: this.braze.url, apiKey: this.braze.apiKey } },
      syncs: {},
    };
    return this;
  }

  async addSync(label, { from, to, notify, ...rest } = {}) {
    const sync = new SyncHandle(this, `${label}-${this.id}`, `${label}/`);
    if (!rest.schedule) await sync.queue.create();
    this.config.syncs[sync.name] = {
      from: { source: 'lake', ...(!rest.schedule && { queue: sync.name }), folder: sync.folder, ...from },
      to: { destination: 'braze', dataType: 'attributes', ...to },
      notify: { emails: ['data@example.com'], recovery: false, ...notify },
      ...rest,
    };
    await this.save();
    return sync;
  }

  /** Writes the config, after a change to it. */
  async save() {
    await writeFile(join(this.folder, 'headgate.yaml'), stringify(this.config));
    await this.opened?.close();
    this.opened = undefined;
  }

  get client() {
    this.opened ??= new Headgate({ config: join(this.folder, 'headgate.yaml') });
    return this.opened;
  }

  spawn(...args) {
    const process = new HeadgateProcess(args, { cwd: this.folder, env: this.env });
    this.processes.push(process);
    return process;
  }

  cli(...args) {
    return this.spawn(...args).exited;
  }

  async worker(cwd = this.folder) {
    const worker = await startWorker({ cwd, env: this.env });
    this.processes.push(worker);
    return worker;
  }

  /** Starts a worker and every sync. */
  async up() {
    const worker = await this.worker();
    await Promise.all(this.client.syncs.map((sync) => this.client.start(sync)));
    return worker;
  }

  /** One sync, running. */
  async running(settings) {
    const sync = await this.addSync('main', settings);
    sync.worker = await this.up();
    return sync;
  }

  async temporal(...args) {
    const { stdout } = await promisify(execFile)('temporal', [...args, '--address', this.config.temporal.address], {
      maxBuffer: 2 ** 26,
    });
    return stdout;
  }

  /** A workflow's history as text, with its payloads decoded. */
  async history(workflowId) {
    const json = await this.temporal('workflow', 'show', '--workflow-id', workflowId, '-o', 'json');
    return json.replace(/"data": "([^"]*)"/g, (_, data) => Buffer.from(data, 'base64').toString());
  }

  async duckdb(sql) {
    return JSON.parse(
      (await promisify(execFile)('duckdb', ['-json', '-c', sql], { maxBuffer: 2 ** 26 })).stdout || '[]',
    );
  }

  /** Waits until this many emails have come. */
  mail(count) {
    return eventually(() => {
      expect(this.smtp.mail.map(({ subject }) => subject)).toHaveLength(count);
      return this.smtp.mail;
    });
  }

  attributesOf(externalId) {
    return this.braze.profiles.find({ external_id: externalId })?.attributes;
  }

  /** How often Braze applied each object from now on, by external id. */
  countArrivals() {
    const arrivals = new Map();
    this.braze.onApplied = ({ object }) => {
      const id = object.external_id ?? object.external_user_id ?? object.id;
      arrivals.set(id, (arrivals.get(id) ?? 0) + 1);
    };
    return { arrivals, repeats: () => arrivals.values().reduce((sum, times) => sum + times - 1, 0) };
  }

  /** Makes Braze keep every request waiting once it has taken this many, until `release`. */
  stallAfter(requests) {
    const gate = Promise.withResolvers();
    const reached = Promise.withResolvers();
    let seen = 0;
    this.braze.intercept = async () => {
      if (++seen <= requests) return;
      reached.resolve();
      await gate.promise;
    };
    return { reached: reached.promise, release: gate.resolve };
  }

  async close(hasFailed) {
    const exits = await Promise.all(this.processes.map((process) => process.end('SIGKILL')));
    if (hasFailed) console.log(exits.map(({ stderr }) => stderr.slice(-3000)).join('\n'));
    await Promise.all([this.opened?.close(), this.guard.close(), this.braze.close(), this.smtp.close()]);
    for (const cleanup of this.cleanups) await cleanup();
    await rm(this.folder, { recursive: true });
    expect(this.guard.violations).toEqual([]);
  }
}

export const test = base.extend({
  world: async ({ task }, use) => {
    const world = await new World().open();
    await use(world);
    await world.close(task.result?.state === 'fail');
  },
});
