/** Azurite's built-in account and its published key. */
const ACCOUNT = 'devstoreaccount1';
const KEY = 'Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==';

export type Service = 'blob' | 'queue';
type Protocol = 'http' | 'https';

export interface StorageAccount {
  readonly protocol: Protocol;
  readonly account: string;
  readonly key: string;
  /** Both end in the account's name. */
  readonly blobEndpoint: string;
  readonly queueEndpoint: string;
  readonly connectionString: string;
}

export function accountAt(protocol: Protocol, blobPort: number, queuePort: number): StorageAccount {
  const blobEndpoint = `${protocol}://127.0.0.1:${blobPort}/${ACCOUNT}`;
  const queueEndpoint = `${protocol}://127.0.0.1:${queuePort}/${ACCOUNT}`;
  const connectionString = [
    `DefaultEndpointsProtocol=${protocol}`,
    `AccountName=${ACCOUNT}`,
    `AccountKey=${KEY}`,
    `BlobEndpoint=${blobEndpoint}`,
    `QueueEndpoint=${queueEndpoint}`,
  ].join(';');
  return { protocol, account: ACCOUNT, key: KEY, blobEndpoint, queueEndpoint, connectionString };
}
