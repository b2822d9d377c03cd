import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/harness/order.js';

/** A file on servers mostly waits for them, so a core carries more than one. */
const FILES_AT_ONCE = 2 * availableParallelism();

// No test may reach a real price feed, in this process or in one that it starts.
process.env.EBBTIDE_PRICE_FEEDS = 'off';

export default defineConfig({
  test: {
    // Loading the modules anew for each file would take as long as the unit tests do.
    isolate: false,
    maxWorkers: FILES_AT_ONCE,
    // A pool that shrinks can end a worker in the middle of a file.
    minWorkers: FILES_AT_ONCE,
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      {
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          globalSetup: ['test/harness/build.ts', 'test/harness/global-setup.ts'],
          // The real Cluster API needs more of a small machine than its stand-in does.
          maxConcurrency: process.env.CLUSTER_API_BIN ? 6 : 20,
          testTimeout: 240_000,
          hookTimeout: 240_000,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
