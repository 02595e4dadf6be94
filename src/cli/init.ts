import { writeFile } from 'node:fs/promises';
import { dirname, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UsageError } from '../fault.ts';

/** Each way to sign in to Azure: its keys, and the environment variable for each. */
export const SIGN_INS = {
  'service-principal': {
    tenantId: '${AZURE_TENANT_ID}',
    clientId: '${AZURE_CLIENT_ID}',
    clientSecret: '${AZURE_CLIENT_SECRET}',
  },
  'managed-identity': { managedIdentity: 'true' },
  'connection-string': { connectionString: '${AZURE_STORAGE_CONNECTION_STRING}' },
} as const;

export interface InitOptions {
  readonly config?: string;
  readonly account?: string;
  readonly container: string;
  readonly signIn: keyof typeof SIGN_INS;
}

/** Relative if the package is installed beside the config, so that the file can be committed. */
function schemaPath(file: string): string {
  const schema = fileURLToPath(new URL('../headgate.schema.json', import.meta.url));
  const fromConfig = relative(dirname(resolve(file)), schema);
  return fromConfig.startsWith('..') ? schema : `./${fromConfig.replaceAll(sep, '/')}`;
}

function template(file: string, { account, container, signIn }: InitOptions): string {
  const unnamed = signIn === 'connection-string' ? {} : { account: '${AZURE_STORAGE_ACCOUNT}' };
  const keys = {
    ...(account === undefined ? unnamed : { account: JSON.stringify(account) }),
    container: JSON.stringify(container),
    ...SIGN_INS[signIn],
  };
  return `# yaml-language-server: $schema=${schemaPath(file)}
# Rejected rows are kept in .headgate/, beside this file. Keep that folder out of version control.

sources:
  lake:
    type: azure-blob
${Object.entries(keys)
  .map(([key, value]) => `    ${key}: ${value}\n`)
  .join('')}
destinations:
  braze:
    type: braze
    url: \${BRAZE_URL} # such as https://rest.iad-01.braze.com
    apiKey: \${BRAZE_KEY} # with the users.track permission

syncs:
  attributes:
    from: { source: lake, queue: attributes, folder: attributes/ }
    to: { destination: braze, dataType: attributes }
    # notify: { emails: [data@example.com], webhook: "\${SLACK_WEBHOOK_URL}" }

# smtp: { url: "\${SMTP_URL}", from: headgate@example.com }
# monitoring: { port: 9464 }
`;
}

/** Never overwrites. Returns the file's name, and the environment variables that it needs. */
export async function init(options: InitOptions): Promise<{ file: string; variables: string[] }> {
  const { azureConnection } = await import('../sources/azure-blob/config.ts');
  for (const key of ['account', 'container'] as const) {
    const issue = azureConnection.shape[key].safeParse(options[key]).error?.issues[0];
    if (issue) throw new UsageError(`--${key} ${issue.message}`);
  }
  const file = options.config ?? 'headgate.yaml';
  const text = template(file, options);
  await writeFile(file, text, { flag: 'wx' }).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UsageError(
      code === 'EEXIST' ? `${file} is there already, and was left as it is.` : `${file} cannot be written (${code}).`,
    );
  });
  return { file, variables: text.match(/(?<=^[^#\n]*\$\{)\w+/gm) ?? [] };
}
