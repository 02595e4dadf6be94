import { expect, test } from 'vitest';
import { detailsOf } from '../../src/workflows/details.ts';
import { fileWorkflowOptions } from '../../src/workflows/file.ts';

const STATUS = { state: 'active', filesStarted: 1200, waitingFor: [] };

test('details give rows done, and a rate once a file has been seen twice', () => {
  const before = { at: 0, loading: [{ run: '1', file: 'a.csv', rows: 1000 }] };
  const now = {
    at: 2000,
    loading: [
      { run: '1', file: 'a.csv', rows: 51_000 },
      { run: '2', file: 'b.csv', rows: 75 },
    ],
  };
  expect(detailsOf(STATUS, now, before)).toBe(
    '**active**, files started: 1,200\n\n- `a.csv`: 51,000 rows done, 25,000 a second\n- `b.csv`: 75 rows done',
  );
});

test('names and messages stay text in Markdown', () => {
  const now = { at: 0, loading: [{ run: '1', file: '`\n[a](b).csv', rows: 1 }] };
  const details = detailsOf({ ...STATUS, waitingFor: ['No ![a](b) <i>, see `url`'] }, now, now);
  expect(details).toContain(String.raw`No \!\[a\]\(b\) \<i\>\, see ${'`url`'}`);
  expect(details).toContain("- `'\\n[a](b).csv`: 1 rows done");
});

test("the longest name fits Temporal's limits on ids, summaries and search attributes", () => {
  const input = {
    sync: 's'.repeat(64),
    run: '0myf6wlxi01d8991',
    file: '𠀀'.repeat(1024),
    ledger: '',
    isSearchable: true,
  };
  const { workflowId, staticSummary, typedSearchAttributes } = fileWorkflowOptions(input);
  expect(Buffer.byteLength(workflowId)).toBeLessThan(1000);
  expect(Buffer.byteLength(staticSummary)).toBeLessThan(400);
  expect(Buffer.byteLength(typedSearchAttributes[1].value)).toBeLessThan(2048);
});
