import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { loopbackCertificate } from '../certificate.ts';
import { listenOnLoopback } from '../listen.ts';

const STORAGE = 'https://storage.azure.com';
const JWT_BEARER = 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer';

type Validity = 'valid' | 'expired';

/** One tenant with one application. Credentials need `authorityHost` and `disableInstanceDiscovery: true`. */
export interface Entra {
  readonly authorityHost: string;
  /** For NODE_EXTRA_CA_CERTS. Azurite and the role guard use the same certificate. */
  readonly certPath: string;
  readonly tenantId: string;
  readonly clientId: string;
  readonly clientSecret: string;
  /** Holds a federated token, as AZURE_FEDERATED_TOKEN_FILE does in a pod. */
  readonly tokenFilePath: string;
  readonly secrets: Map<string, Validity>;
  readonly federatedTokens: Map<string, Validity>;
  /** Clients reuse a token until 5 minutes before it ends. With less than that, an expired secret shows at once. */
  tokenSeconds: number;
  close(): Promise<void>;
}

interface Reply {
  readonly status: number;
  readonly body: object;
}

export async function startEntra(): Promise<Entra> {
  const { cert, key, certPath } = await loopbackCertificate();
  const folder = await mkdtemp(join(tmpdir(), 'headgate-entra-'));
  const tokenFilePath = join(folder, 'federated-token');
  const federatedToken = jwt({ aud: 'api://AzureADTokenExchange', sub: 'system:serviceaccount:default:headgate' });
  await writeFile(tokenFilePath, federatedToken);

  const server = createServer({ cert, key }, async (request, response) => {
    const form = new URLSearchParams(await text(request).catch(() => ''));
    const { status, body } = answer(entra, request.method, new URL(request.url ?? '/', entra.authorityHost), form);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  const listener = await listenOnLoopback(server);
  const clientSecret = randomBytes(24).toString('base64url');
  const entra: Entra = {
    authorityHost: `https://127.0.0.1:${listener.port}`,
    certPath,
    tenantId: randomUUID(),
    clientId: randomUUID(),
    clientSecret,
    tokenFilePath,
    secrets: new Map([[clientSecret, 'valid']]),
    federatedTokens: new Map([[federatedToken, 'valid']]),
    tokenSeconds: 3599,
    close: async () => {
      await listener.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
  return entra;
}

function answer(entra: Entra, method: string | undefined, url: URL, form: URLSearchParams): Reply {
  const [, tenant, ...path] = url.pathname.split('/');
  if (tenant !== entra.tenantId) return failure(400, 'invalid_tenant', 90002, `Tenant '${tenant}' not found.`);
  switch (`${method} ${path.join('/')}`) {
    case 'GET v2.0/.well-known/openid-configuration':
      return discovery(`${entra.authorityHost}/${tenant}`);
    case 'POST oauth2/v2.0/token':
      return requestFailure(entra, form) ?? credentialFailure(entra, form) ?? accessToken(entra);
    default:
      return { status: 404, body: {} };
  }
}

function discovery(authority: string): Reply {
  const body = {
    issuer: `${authority}/v2.0`,
    authorization_endpoint: `${authority}/oauth2/v2.0/authorize`,
    token_endpoint: `${authority}/oauth2/v2.0/token`,
    jwks_uri: `${authority}/discovery/v2.0/keys`,
  };
  return { status: 200, body };
}

function requestFailure(entra: Entra, form: URLSearchParams): Reply | undefined {
  if (form.get('grant_type') !== 'client_credentials') {
    return failure(400, 'unsupported_grant_type', 70003, 'The app requested an unsupported grant type.');
  }
  if (form.get('client_id') !== entra.clientId) {
    const message = `Application with identifier '${form.get('client_id')}' was not found in the directory.`;
    return failure(400, 'unauthorized_client', 700016, message);
  }
  if (!form.get('scope')?.split(' ').includes(`${STORAGE}/.default`)) {
    return failure(400, 'invalid_scope', 70011, "The provided value for the input parameter 'scope' is not valid.");
  }
  return undefined;
}

function credentialFailure(entra: Entra, form: URLSearchParams): Reply | undefined {
  const refuse = (code: number, message: string): Reply => failure(401, 'invalid_client', code, message);
  if (form.get('client_assertion_type') === JWT_BEARER) {
    const validity = entra.federatedTokens.get(form.get('client_assertion') ?? '');
    if (validity === 'expired') return refuse(700024, 'Client assertion is not within its valid time range.');
    return validity ? undefined : refuse(700213, 'No matching federated identity record found.');
  }
  const validity = entra.secrets.get(form.get('client_secret') ?? '');
  if (validity === 'expired') {
    return refuse(7000222, `The provided client secret keys for app '${entra.clientId}' are expired.`);
  }
  return validity ? undefined : refuse(7000215, 'Invalid client secret provided.');
}

function accessToken({ tenantId, clientId, tokenSeconds }: Entra): Reply {
  const now = Math.floor(Date.now() / 1000);
  const access_token = jwt({
    aud: STORAGE,
    iss: `https://sts.windows.net/${tenantId}/`,
    iat: now - 300,
    nbf: now - 300,
    exp: now + tokenSeconds,
    appid: clientId,
    tid: tenantId,
  });
  return { status: 200, body: { token_type: 'Bearer', expires_in: tokenSeconds, access_token } };
}

function failure(status: number, error: string, code: number, message: string): Reply {
  const trace = { timestamp: new Date().toISOString(), trace_id: randomUUID(), correlation_id: randomUUID() };
  return { status, body: { error, error_description: `AADSTS${code}: ${message}`, error_codes: [code], ...trace } };
}

/** Azurite reads a token's claims, never its signature. */
function jwt(claims: object): string {
  const parts = [JSON.stringify({ typ: 'JWT', alg: 'RS256' }), JSON.stringify(claims), randomUUID()];
  return parts.map((part) => Buffer.from(part).toString('base64url')).join('.');
}
