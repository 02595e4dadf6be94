import { createServer, type Server, type Socket } from 'node:net';

export type Respond = (status: number, body: string, headers?: Readonly<Record<string, string>>) => void;

/** `body` has one character for each byte. */
type Handler = (method: string, body: string, respond: Respond) => void;

function responderFor(socket: Socket): Respond {
  return (status, body, headers = {}) => {
    const all = {
      'content-type': 'application/json',
      'content-length': body.length,
      'keep-alive': 'timeout=60',
      ...headers,
    };
    const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.write(`HTTP/1.1 ${status} \r\n${lines.join('')}\r\n${body}`);
  };
}

/**
 * Just enough HTTP for clients that state a body's length and wait for each reply. A real service takes none of the
 * client's CPU, and `node:http` would take a tenth of this machine's.
 */
export function bareHttpServer(handle: Handler): Server {
  return createServer({ noDelay: true }, (socket) => {
    const respond = responderFor(socket);
    let text = '';
    socket.on('error', () => socket.destroy());
    socket.setEncoding('latin1').on('data', (piece: string) => {
      text += piece;
      const start = text.indexOf('\r\n\r\n') + 4;
      const length = Number(/^content-length: (\d+)/im.exec(text.slice(0, start))?.[1] ?? 0);
      if (start < 4 || text.length < start + length) return;
      handle(text.slice(0, text.indexOf(' ')), text.slice(start), respond);
      text = '';
    });
  });
}
