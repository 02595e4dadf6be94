import type { Service } from './account.ts';

/** Storage Blob Data Reader, Storage Queue Data Reader and Storage Queue Data Message Processor. */
export type Role = 'blob-reader' | 'queue-reader' | 'message-processor';

/** By method, resource, and the query parameters that choose the operation. */
const GRANTS: Readonly<Record<string, readonly Role[]>> = {
  'GET blob-account comp=list': ['blob-reader'],
  'GET container restype=container': ['blob-reader'],
  'HEAD container restype=container': ['blob-reader'],
  'GET container restype=container comp=metadata': ['blob-reader'],
  'HEAD container restype=container comp=metadata': ['blob-reader'],
  'GET container restype=container comp=list': ['blob-reader'],
  'GET blob': ['blob-reader'],
  'HEAD blob': ['blob-reader'],
  'GET blob comp=metadata': ['blob-reader'],
  'HEAD blob comp=metadata': ['blob-reader'],
  'GET blob comp=blocklist': ['blob-reader'],
  'GET queue-account comp=list': ['queue-reader'],
  'GET queue comp=metadata': ['queue-reader'],
  'HEAD queue comp=metadata': ['queue-reader'],
  'GET messages peekonly=true': ['queue-reader', 'message-processor'],
  'GET messages': ['message-processor'],
  'DELETE message': ['message-processor'],
};

/** By the number of path segments after the account. */
const RESOURCES = {
  blob: ['blob-account', 'container', 'blob'],
  queue: ['queue-account', 'queue', 'messages', 'message'],
};

/** The roles that each allow this call. None means that it needs more than Headgate asks its users for. */
export function rolesAllowing(service: Service, method: string, url: URL): readonly Role[] {
  const depth = url.pathname.split('/').filter(Boolean).length - 1;
  const resource = RESOURCES[service][depth] ?? RESOURCES[service].at(-1);
  const selectors = ['restype', 'comp', 'peekonly']
    .filter((name) => url.searchParams.has(name))
    .map((name) => `${name}=${url.searchParams.get(name)}`);
  return GRANTS[[method, resource, ...selectors].join(' ')] ?? [];
}
