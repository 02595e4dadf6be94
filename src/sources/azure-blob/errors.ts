import { type Diagnosis, Fault, messageOf } from '../../fault.ts';

export const ROLES = {
  blobs: 'Storage Blob Data Reader',
  queue: 'Storage Queue Data Reader',
  messages: 'Storage Queue Data Message Processor',
} as const;

type Role = (typeof ROLES)[keyof typeof ROLES];

interface AzureError {
  readonly name?: string;
  readonly code?: string;
  readonly statusCode?: number;
  readonly details?: { readonly errorCode?: string };
}

const RESTART = 'then restart the workers';
const WRONG_TENANT: Diagnosis = [
  'azure_wrong_tenant',
  `Entra ID does not know this tenant. Correct tenantId, ${RESTART}.`,
];
const NO_FEDERATION: Diagnosis = [
  'azure_no_federation',
  "The application does not trust this workload. Add a federated credential with its token's issuer and subject.",
];

const SIGN_IN: Readonly<Record<string, Diagnosis>> = {
  7000222: ['azure_secret_expired', `The client secret has expired. Create a new one, set clientSecret, ${RESTART}.`],
  7000215: ['azure_secret_wrong', `The client secret is wrong. Set clientSecret to its value, not its id, ${RESTART}.`],
  700016: ['azure_wrong_client', `The tenant has no such application. Check clientId and tenantId, ${RESTART}.`],
  7000112: ['azure_app_disabled', 'The application is disabled. Enable its sign-in in Entra ID.'],
  70021: NO_FEDERATION,
  700211: NO_FEDERATION,
  700213: NO_FEDERATION,
  700024: [
    'azure_token_expired',
    'The federated token has expired. Check that AZURE_FEDERATED_TOKEN_FILE is being renewed.',
  ],
  90002: WRONG_TENANT,
  900023: WRONG_TENANT,
};

const STORAGE: Readonly<Record<string, Diagnosis>> = {
  AuthorizationFailure: [
    'azure_refused',
    'The storage account refused the request. Allow this host in its firewall, and check the account key if you use one.',
  ],
  AuthenticationFailed: ['azure_key_wrong', `The storage account refused the credentials. Correct them, ${RESTART}.`],
  InvalidAuthenticationInfo: [
    'azure_wrong_tenant',
    `The storage account is in another tenant. Correct tenantId, ${RESTART}.`,
  ],
  ContainerNotFound: [
    'azure_no_container',
    "The container does not exist. Create it, or correct the source's container.",
  ],
  QueueNotFound: ['azure_no_queue', "The queue does not exist. Create it, or correct the sync's queue."],
  ENOTFOUND: ['azure_unreachable', "The storage account's host name is unknown. Check account, the endpoints and DNS."],
};

export function statusOf(error: unknown): number | undefined {
  return (error as AzureError).statusCode;
}

/** A reply to HEAD has no body, so its code is only in a header. */
export function codeOf(error: unknown): string {
  const { code, details } = error as AzureError;
  return details?.errorCode ?? code ?? '';
}

function diagnose(error: unknown, role: Role): Diagnosis {
  const { name = 'Error' } = error as AzureError;
  const code = codeOf(error);
  if (code === 'AuthorizationPermissionMismatch') {
    return ['azure_role_missing', `Assign the role "${role}" on the storage account. It can take 30 minutes to apply.`];
  }
  if (/^(Authentication|CredentialUnavailable)/.test(name)) {
    const entraCode = /AADSTS(\d+)/.exec(messageOf(error))?.[1];
    const cause = entraCode ? `AADSTS${entraCode}` : 'no answer that it could use';
    return (
      SIGN_IN[entraCode ?? ''] ?? [
        'azure_sign_in_failed',
        `Signing in to Entra ID failed (${cause}). Check tenantId, authorityHost and the network.`,
      ]
    );
  }
  // The SDK's message is left out: it can hold a URL with a signature.
  const cause = [statusOf(error), code || name].filter(Boolean).join(' ');
  return (
    STORAGE[code] ?? [
      'azure_unreachable',
      `Azure Storage is not answering (${cause}). Check the endpoints and the network.`,
    ]
  );
}

const TIMEOUT_MS = 60_000;

/** Makes one call that needs `role`, within a time limit, and turns its error into a Fault with a remedy. */
export async function callAzure<T>(
  role: Role,
  signal: AbortSignal,
  call: (options: { abortSignal: AbortSignal }) => Promise<T>,
): Promise<T> {
  try {
    return await call({ abortSignal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]) });
  } catch (error) {
    signal.throwIfAborted();
    if (codeOf(error) === 'BlobArchived') {
      throw new Fault('fail', 'blob_archived', 'The blob is in the archive tier. Rehydrate it, then retry.');
    }
    throw new Fault('wait', ...diagnose(error, role));
  }
}
