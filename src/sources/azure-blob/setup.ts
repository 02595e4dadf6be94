import { hash } from 'node:crypto';
import type { Sync } from '../../config/sync.ts';
import { UsageError } from '../../fault.ts';
import { type AzureConnection, type AzureSelection, accountOf } from './config.ts';
import { ROLES } from './errors.ts';

export interface SetupOptions {
  /** The object id of an identity that exists. Without it, a service principal is made. */
  readonly principal?: string;
}

/** One word to a POSIX shell, whatever it holds. */
function shellWord(text: string): string {
  return /^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Its name has at most 64 characters. A queue's has only those that it allows, and belongs to one sync. */
function subscriptionName(queue: string): string {
  return queue.length <= 55
    ? `headgate-${queue}`
    : `headgate-${queue.slice(0, 46)}-${hash('sha256', queue).slice(0, 8)}`;
}

function eventCommands(container: string, folder: string, queue: string): string {
  return `
# The queue, and its events. A message never expires, so that a file can wait out a pause of any length.
az storage queue create --account-name "$account" --name ${shellWord(queue)} --auth-mode login --output none
az provider register --namespace Microsoft.EventGrid --wait
az eventgrid event-subscription create --name ${shellWord(subscriptionName(queue))} --source-resource-id "$account_id" \\
  --endpoint-type storagequeue --endpoint "$account_id"/queueServices/default/queues/${shellWord(queue)} \\
  --included-event-types Microsoft.Storage.BlobCreated --subject-case-sensitive true \\
  --subject-begins-with ${shellWord(`/blobServices/default/containers/${container}/blobs/${folder}`)} \\
  --storage-queue-msg-ttl -1 --output none
`;
}

// With a name that it knows, create-for-rbac would replace the secret that other syncs are using.
const NEW_PRINCIPAL = `
# The service principal. Its secret is shown once: tenant, appId and password are tenantId, clientId and clientSecret.
find_principal() { az ad sp list --filter "displayName eq 'headgate-$account'" --query '[0].id' --output tsv; }
principal=$(find_principal)
if [ -z "$principal" ]; then az ad sp create-for-rbac --name "headgate-$account"; fi
while [ -z "$principal" ]; do sleep 2; principal=$(find_principal); done
`;

function roleCommand(role: string): string {
  return `az role assignment create --role ${shellWord(role)} --scope "$account_id" \\
  --assignee-object-id "$principal" --assignee-principal-type ServicePrincipal --output none\n`;
}

function principalCommands({ source }: Sync, principal: string | undefined): string {
  if (principal !== undefined) return `\nprincipal=${shellWord(principal)}\n`;
  if (!source.setting('managedIdentity') && !source.setting('workloadIdentity')) return NEW_PRINCIPAL;
  throw new UsageError(`${source.name} signs in with an identity that exists. Give its object id with --principal.`);
}

/** A shell script that makes all that the sync needs in a storage account. It asks for no secret. */
export function setupScript(sync: Sync, { principal }: SetupOptions = {}): string {
  const { source } = sync;
  if (source.type !== 'azure-blob') throw new UsageError(`${sync.name} does not read from Azure Blob Storage.`);
  const account =
    source.setting('account') ?? accountOf({ connectionString: source.setting('connectionString') } as AzureConnection);
  if (!account) throw new UsageError(`Add the storage account's name, as sources.${source.name}.account.`);
  const container = source.setting('container') as string;
  const { queue, folder } = sync.selection as AzureSelection;
  const roles = queue ? Object.values(ROLES) : [ROLES.blobs];
  return `#!/bin/sh
# Sets Azure up for the sync ${sync.name}. Run it after "az login", as someone who may assign roles in the account.
# It is safe to repeat.
set -eu
account=${shellWord(account as string)}
account_id=$(az storage account show --name "$account" --query id --output tsv)

az storage container create --account-name "$account" --name ${shellWord(container)} --auth-mode login --output none
${queue ? eventCommands(container, folder, queue) : ''}${principalCommands(sync, principal)}
# Headgate can change no file with these. They may take half an hour to apply.
${roles.map(roleCommand).join('')}`;
}
