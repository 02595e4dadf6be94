import { randomUUID } from 'node:crypto';
import type { QueueClient } from '@azure/storage-queue';
import type { EventQueue, QueueMessage, Receipt } from '../source.ts';
import { callAzure, codeOf, ROLES, statusOf } from './errors.ts';
import { readEvents, type Scope } from './events.ts';

const MOST_PER_RECEIVE = 32;
// Azure answers a replaced receipt with the first, Azurite with the second.
const STALE_RECEIPT = new Set(['MessageNotFound', 'PopReceiptMismatch']);

/** Deletes a message that does not exist. Azure may call the receipt malformed, but only once it has allowed the call. */
export function proveProcessorRole(client: QueueClient, signal: AbortSignal): Promise<void> {
  return callAzure(ROLES.messages, signal, async (options) => {
    await client.deleteMessage(randomUUID(), 'AgAAAAMAAAAAAAAAAAAAAAAAAAA=', options).catch((error: unknown) => {
      if (statusOf(error) !== 400 && !STALE_RECEIPT.has(codeOf(error))) throw error;
    });
  });
}

export function eventQueue(client: QueueClient, visibilityMs: number, scope: Scope): EventQueue {
  const asked = { numberOfMessages: MOST_PER_RECEIVE, visibilityTimeout: Math.round(visibilityMs / 1000) };
  return {
    async receive(signal: AbortSignal): Promise<QueueMessage[]> {
      const reply = await callAzure(ROLES.messages, signal, (options) =>
        client.receiveMessages({ ...asked, ...options }),
      );
      return reply.receivedMessageItems.map(({ messageId, popReceipt, messageText }) => ({
        id: messageId,
        receipt: popReceipt,
        events: readEvents(messageText ?? '', scope),
      }));
    },

    async depth(signal: AbortSignal): Promise<number | undefined> {
      return (await callAzure(ROLES.queue, signal, (options) => client.getProperties(options)))
        .approximateMessagesCount;
    },

    delete({ id, receipt }: Receipt, signal: AbortSignal): Promise<void> {
      return callAzure(ROLES.messages, signal, async (options) => {
        await client.deleteMessage(id, receipt, options).catch((error: unknown) => {
          if (!STALE_RECEIPT.has(codeOf(error))) throw error;
        });
      });
    },
  };
}
