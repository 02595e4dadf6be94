import { setTimeout } from 'node:timers/promises';

/** JSON Lines with one user. */
export function user(id, payload = { n: 1 }) {
  return JSON.stringify({ external_id: id, payload });
}

/** Written block by block, as large files are, a blob has no MD5. No event is published. */
export async function uploadInBlocks(sync, file, content) {
  const [blob, id] = [sync.blob(file), btoa('block')];
  await blob.stageBlock(id, content, Buffer.byteLength(content));
  await blob.commitBlockList([id]);
}

/** Azure's times have one-second steps. Returns a time after all that was written before, and not after what follows. */
export async function nextSecond() {
  const next = Math.floor(Date.now() / 1000) * 1000 + 1000;
  while (Date.now() < next) await setTimeout(next - Date.now());
  return new Date(next).toISOString();
}

/** Each run as `name status`, without the sync's folder. */
export function outline(runs) {
  return runs.map(({ file, status }) => `${file.slice(file.indexOf('/') + 1)} ${status}`);
}
