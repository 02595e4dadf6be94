import type { Counts } from '../deliver/progress.ts';
import type { Content } from '../prepare/content.ts';
import type { Feed, PreparedChunk } from '../prepare/prepared.ts';

/** How far each stage of an attempt has got. It is the activity's heartbeat, which the Temporal UI shows. */
export interface Heartbeat {
  readonly stage: 'inspect' | 'scan' | 'load';
  readonly download: { bytes: number; of: number };
  readonly parse: { rows: number };
  /** In this attempt. */
  readonly validate: { passed: number; rejected: number };
  readonly push: Counts;
  readonly rowsPerSecond: number;
  readonly waitingFor: string | undefined;
}

/** Watches content and chunks go by. */
export class Gauges {
  stage: Heartbeat['stage'] = 'inspect';
  readonly #download = { bytes: 0, of: 0 };
  readonly #parse = { rows: 0 };
  readonly #validate = { passed: 0, rejected: 0 };
  readonly #startedAt = Date.now();

  read({ delivered, unchanged, rejected, resent }: Counts, waitingFor: string | undefined): Heartbeat {
    const rows = this.#validate.passed + this.#validate.rejected;
    return {
      stage: this.stage,
      waitingFor,
      rowsPerSecond: Math.round((rows * 1000) / (Date.now() - this.#startedAt + 1)),
      download: this.#download,
      parse: this.#parse,
      validate: this.#validate,
      push: { delivered, unchanged, rejected, resent },
    };
  }

  watchContent(content: Content): Content {
    if (!('bytes' in content)) return content;
    const { bytes } = content;
    this.#download.of = bytes.size;
    const read = async (offset: number, length: number): Promise<Uint8Array> => {
      const part = await bytes.read(offset, length);
      this.#download.bytes = offset + length;
      return part;
    };
    return { ...content, bytes: { size: bytes.size, read } };
  }

  watchFeed(feed: Feed): Feed {
    const next = async (settledThrough: number): Promise<PreparedChunk | undefined> => {
      const chunk = await feed.next(settledThrough);
      this.#parse.rows = chunk?.end.row ?? this.#parse.rows;
      this.#validate.passed += chunk?.rows.length ?? 0;
      this.#validate.rejected += chunk?.rejects.length ?? 0;
      return chunk;
    };
    return { next, describe: feed.describe };
  }
}
