import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';

const NAMES = { sync: 'HeadgateSync', file: 'HeadgateFile', status: 'HeadgateStatus' } as const;

type Values = Partial<Record<keyof typeof NAMES, string>>;

/** All are of the type Keyword. */
export const SEARCH_ATTRIBUTES: readonly string[] = Object.values(NAMES);

export function searchAttributes(values: Values): SearchAttributePair[] {
  return Object.entries(values).map(([name, value]) => ({
    key: defineSearchAttributeKey(NAMES[name as keyof Values], 'KEYWORD'),
    value,
  }));
}
