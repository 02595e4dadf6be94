import { defineConfig } from 'vitest/config';

const NEED_SERVERS = ['test/e2e/**/*.test.ts', 'test/ledger/**/*.test.ts'];

export default defineConfig({
  test: {
    testTimeout: 180_000,
    hookTimeout: 120_000,
    // The end-to-end tests mostly wait for time-outs and polls, so more of them run at once than there are cores.
    maxWorkers: 2,
    maxConcurrency: 3,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: NEED_SERVERS } },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: NEED_SERVERS,
          globalSetup: 'test/support/services.ts',
          sequence: { concurrent: true },
        },
      },
    ],
  },
});
