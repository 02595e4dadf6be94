import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** The network between Headgate and one service on loopback. */
export interface Link {
  /** The service's URL, or its `host:port`, by way of this link. */
  readonly url: string;
  /** Drops every connection and refuses new ones, until `mend`. */
  cut(): Promise<void>;
  mend(): Promise<void>;
}

export async function startLink(url: string): Promise<Link> {
  const port = Number(/127\.0\.0\.1:(\d+)/.exec(url)?.[1]);
  const sockets = new Set<Socket>();
  function relay(from: Socket, to: Socket): void {
    sockets.add(from);
    from.pipe(to);
    from.on('error', () => to.destroy()).on('close', () => sockets.delete(from));
  }
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port, noDelay: true });
    relay(near, far);
    relay(far, near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const own = (server.address() as AddressInfo).port;
  return {
    url: url.replace(`127.0.0.1:${port}`, `127.0.0.1:${own}`),
    async cut(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
    async mend(): Promise<void> {
      await once(server.listen(own, '127.0.0.1'), 'listening');
    },
  };
}
