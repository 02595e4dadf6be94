import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { startChildServer } from '../../src/workers/child-server.ts';

const ECHO = `require('net').createServer((socket) => socket.pipe(socket))
  .listen(0, '127.0.0.1', function () { console.log('port ' + this.address().port + '.') })`;

async function startParent(prelude = '') {
  const script = `
    import { startChildServer } from './src/workers/child-server.ts';
    ${prelude}
    const server = await startChildServer(process.execPath, ['-e', process.argv[1]], { ready: /port (\\d+)\\./ });
    process.stdin.on('end', () => process.exit()).resume();
    console.log(server.announcement[1]);
  `;
  const parent = spawn(process.execPath, ['-e', script, ECHO], { detached: true });
  const lines = createInterface(parent.stdout)[Symbol.asyncIterator]();
  const socket = connect(Number((await lines.next()).value), '127.0.0.1');
  const echo = async () => {
    socket.write('alive');
    return String(await once(socket, 'data'));
  };
  return { parent, lines, socket, echo };
}

test.each(['exit', 'SIGINT', 'SIGTERM', 'SIGKILL'])('the server ends with its parent: %s', async (how) => {
  const { parent, socket, echo } = await startParent();
  expect(await echo()).toBe('alive');
  if (how === 'exit') parent.stdin.end();
  else parent.kill(how);
  await once(socket, 'close');
});

test('Ctrl-C reaches only the parent, which can go on using the server', async () => {
  const { parent, lines, socket, echo } = await startParent("process.on('SIGINT', () => console.log('draining'));");
  process.kill(-parent.pid, 'SIGINT');
  expect((await lines.next()).value).toBe('draining');
  expect(await echo()).toBe('alive');
  parent.stdin.end();
  await once(socket, 'close');
});

test('a server that cannot start is reported with its own words', async () => {
  const starting = startChildServer('sh', ['-c', 'echo disk full >&2'], { ready: /listening/ });
  await expect(starting).rejects.toThrow('sh stopped before it was ready: disk full');
});
