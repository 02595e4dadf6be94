import { type Client, isGrpcServiceError } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../workflows/search-attributes.ts';

const GRPC_INVALID_ARGUMENT = 3;

export const UNREGISTERED = `temporal.searchAttributes has no effect until the namespace has them. Run \`temporal operator search-attribute create ${SEARCH_ATTRIBUTES.map((name) => `--name ${name} --type Keyword`).join(' ')}\`, or add them in Temporal Cloud. Then run \`headgate start\`.`;

/** Asks with a query, which needs no operator's rights. A workflow that set an unknown attribute would be stuck. */
export async function hasSearchAttributes(client: Client): Promise<boolean> {
  try {
    await client.workflow.count(SEARCH_ATTRIBUTES.map((name) => `${name} = '-'`).join(' AND '));
    return true;
  } catch (error) {
    if ([error, (error as Error).cause].find(isGrpcServiceError)?.code === GRPC_INVALID_ARGUMENT) return false;
    throw error;
  }
}
