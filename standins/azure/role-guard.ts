import * as http from 'node:http';
import * as https from 'node:https';
import { pipeline } from 'node:stream';
import { loopbackCertificate } from '../certificate.ts';
import { listenOnLoopback } from '../listen.ts';
import { accountAt, type Service, type StorageAccount } from './account.ts';
import { type Role, rolesAllowing } from './roles.ts';

/** `busy` answers 503. `cut` drops every connection, those in the middle of a download too. `firewall` refuses the host. */
type Outage = 'busy' | 'cut' | 'firewall';

/** The same account, as seen by someone who has only the three roles. */
export interface RoleGuard extends StorageAccount {
  /** Calls that none of the roles allows, as `METHOD /path?query`. */
  readonly violations: string[];
  /** A call that needs one of these is refused, but is no violation. */
  readonly revoked: Set<Role>;
  setOutage(outage: Outage | undefined): void;
  close(): Promise<void>;
}

/** Azurite checks no roles, so this proxy does. It speaks HTTPS when Azurite does. */
export async function startRoleGuard(azurite: StorageAccount): Promise<RoleGuard> {
  const violations: string[] = [];
  const revoked = new Set<Role>();
  let outage: Outage | undefined;

  function serve(service: Service, request: http.IncomingMessage, response: http.ServerResponse): void {
    const upstream = new URL(azurite[`${service}Endpoint`]);
    const roles = rolesAllowing(service, request.method ?? '', new URL(request.url ?? '/', upstream));
    if (roles.length === 0) violations.push(`${request.method} ${request.url}`);
    if (outage === 'cut') response.destroy();
    else if (outage === 'busy') refuse(response, 503, 'ServerBusy', 'The server is busy.');
    else if (outage === 'firewall')
      refuse(response, 403, 'AuthorizationFailure', 'This request is not authorized to perform this operation.');
    else if (roles.some((role) => !revoked.has(role))) forward(upstream, request, response);
    else {
      const message = 'This request is not authorized to perform this operation using this permission.';
      refuse(response, 403, 'AuthorizationPermissionMismatch', message);
    }
  }

  // A kept connection that closes just as it is used again would be an outage that no test asked for.
  const keptOpen = { keepAliveTimeout: 0 };
  const tls = azurite.protocol === 'https' ? await loopbackCertificate() : undefined;
  const proxy = (service: Service): http.Server =>
    (tls ? https.createServer({ ...tls, ...keptOpen }) : http.createServer(keptOpen)).on(
      'request',
      serve.bind(undefined, service),
    );
  const servers = [proxy('blob'), proxy('queue')] as const;
  const [blob, queue] = await Promise.all([listenOnLoopback(servers[0]), listenOnLoopback(servers[1])]);
  return {
    ...accountAt(azurite.protocol, blob.port, queue.port),
    violations,
    revoked,
    setOutage: (next) => {
      outage = next;
      if (next === 'cut') for (const server of servers) server.closeAllConnections();
    },
    close: async () => {
      await Promise.all([blob.close(), queue.close()]);
    },
  };
}

function forward(upstream: URL, request: http.IncomingMessage, response: http.ServerResponse): void {
  const { method, url: path, headers } = request;
  const client = upstream.protocol === 'https:' ? https : http;
  const outgoing = client.request(upstream.origin, { method, path, headers, agent: false }, (reply) => {
    // The client may have gone while Azurite was answering, and `pipeline` throws on a closed stream.
    if (response.destroyed) return void reply.destroy();
    response.writeHead(reply.statusCode ?? 502, reply.rawHeaders);
    // A failure on either side destroys the other, which is all that a proxy can do about it.
    pipeline(reply, response, () => {});
  });
  request.pipe(outgoing).on('error', () => response.destroy());
}

function refuse(response: http.ServerResponse, status: number, code: string, message: string): void {
  response.writeHead(status, { 'content-type': 'application/xml', 'x-ms-error-code': code });
  response.end(
    `<?xml version="1.0" encoding="utf-8"?><Error><Code>${code}</Code><Message>${message}</Message></Error>`,
  );
}
