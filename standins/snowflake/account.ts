import { createHash, createPublicKey, verify } from 'node:crypto';
import { Refusal } from './refusal.ts';

interface User {
  /** As ALTER USER takes it: base64, without the PEM lines. */
  publicKey: string;
  /** The first is the default. */
  roles: string[];
}

interface Role {
  warehouses: string[];
}

export interface Session {
  readonly user: string;
  readonly role: string;
  /** Null if none was named, or the role may not use it. */
  readonly warehouse: string | null;
}

const MAX_TOKEN_AGE_SECONDS = 60;

function decoded(part: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(Buffer.from(part, 'base64url').toString()) };
  } catch {
    return {};
  }
}

/** Who may sign in, from where, and with what. */
export class Account {
  readonly name = 'ACME-PROD';
  readonly users = new Map<string, User>();
  readonly roles = new Map<string, Role>();
  /** The addresses that are allowed. Without it, all are. */
  networkPolicy: string[] | undefined;

  /** Returns the user's name. */
  signIn(authorization: string | undefined, address: string): string {
    const user = this.#userOf(/^Bearer (.*)$/.exec(authorization ?? '')?.[1] ?? '');
    if (user === undefined) throw new Refusal(401, '390144', 'JWT token is invalid.');
    if (this.networkPolicy?.includes(address) === false) {
      throw new Refusal(403, '390422', `Incoming request with IP/Token ${address} is not allowed to access Snowflake.`);
    }
    return user;
  }

  sessionOf(user: string, wanted: { role?: string; warehouse?: string }): Session {
    const granted = this.users.get(user)?.roles ?? [];
    const { role = granted[0] ?? 'PUBLIC', warehouse = '' } = wanted;
    if (role !== 'PUBLIC' && !granted.includes(role)) {
      throw new Refusal(400, '390186', `Role '${role}' specified in the connect string is not granted to this user.`);
    }
    return { user, role, warehouse: this.roles.get(role)?.warehouses.includes(warehouse) ? warehouse : null };
  }

  #userOf(token: string): string | undefined {
    const [header = '', payload = '', signature = ''] = token.split('.');
    const { sub, iss, iat, exp } = decoded(payload);
    const [name, user] = this.users.entries().find(([name]) => sub === `${this.name}.${name}`) ?? [];
    if (!user) return undefined;
    const der = Buffer.from(user.publicKey, 'base64');
    const key = createPublicKey({ key: der, format: 'der', type: 'spki' });
    const now = Date.now() / 1000;
    const isValid =
      decoded(header).alg === 'RS256' &&
      iss === `${sub}.SHA256:${createHash('sha256').update(der).digest('base64')}` &&
      Math.abs(now - Number(iat)) <= MAX_TOKEN_AGE_SECONDS &&
      Number(exp) > now &&
      verify('sha256', Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, 'base64url'));
    return isValid ? name : undefined;
  }
}
