import type { Attempt } from './attempt/attempt.js';
import { sourcesWithPools } from './attempt/pools.js';
import { Refused } from './attempt/refused.js';
import type { HookName } from './hook.js';
import { judge } from './room/refit.js';

/** What the workflow needs of the config, in milliseconds. Hook addresses stay out, since this enters the history. */
export interface Terms {
  readonly validationTTL: number;
  readonly launchTimeout: number;
  readonly drainTimeout: number;
  readonly removalTimeout: number;
  readonly waitForJobs: number;
  /** Set where a pool requires approval. */
  readonly approvalTimeout?: number;
  readonly cordon: boolean;
  /** For each hook that is configured, how long it may delay the command. */
  readonly hookDelays: Partial<Readonly<Record<HookName, number>>>;
}

/** Reads the terms that the command runs under. It writes nothing. */
export async function admit(attempt: Attempt, { byController }: { byController: boolean }): Promise<Terms> {
  const { config } = attempt;
  const pools = (await sourcesWithPools(attempt)).map(({ pool }) => pool);
  if (!byController) {
    // A reason that would also stop `ebbtide disrupt` is the more useful one.
    await judge(attempt, 'start');
    throw new Refused({ code: 'NotAdmitted', message: 'only the controller starts commands' });
  }
  const approvals = pools.filter((pool) => pool.requireApproval).map((pool) => pool.approvalTimeout);
  return {
    validationTTL: config.validationTTL,
    launchTimeout: config.launchTimeout,
    drainTimeout: config.drain.timeout,
    removalTimeout: config.traits.removalTimeout,
    waitForJobs: Math.max(0, ...pools.map((pool) => pool.waitForJobs ?? 0)),
    approvalTimeout: approvals.length > 0 ? Math.min(...approvals) : undefined,
    cordon: pools.some((pool) => pool.cordon),
    hookDelays: { beforeDrain: config.hooks.beforeDrain?.maxDelay, beforeDelete: config.hooks.beforeDelete?.maxDelay },
  };
}
