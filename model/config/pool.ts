import { z } from 'zod';
import { HOUR } from '../duration.js';
import { budget, openHours } from './budget.js';
import { capacityType, count, duration, durationOrNever, labels, percent, positiveDuration, taint } from './fields.js';

const settings = z.strictObject({
  taints: z.array(taint).describe("The taints that replacements get. A NodePool's own taints override this."),
  instanceTypes: z
    .array(z.string().min(1))
    .describe(
      "Globs of the catalog's types that may be launched. `[]` means that nodes are only deleted. A new CPU " +
        'architecture is used only if the selector or NodePool names it.',
    ),
  minNodes: count.describe('No command leaves the pool with fewer nodes.'),
  policy: z
    .enum(['WhenEmpty', 'Balanced', 'WhenEmptyOrUnderutilized'])
    .describe(
      'Which savings are worth a move. `Balanced` weighs a saving against its disruption, and ' +
        '`WhenEmptyOrUnderutilized` takes any that will last.',
    ),
  consolidateAfter: durationOrNever
    .optional()
    .describe(
      'How long a node is left alone after it joins, or after a pod comes or goes. `Never` turns consolidation off. ' +
        "If unset, a node waits 5 minutes after it joins or empties, or after its pool's demand jumps.",
    ),
  unneededTime: duration.describe('How long a node must stay in the plan before a command may take it.'),
  budgets: z
    .array(budget)
    .describe('How many nodes may be disrupted at once. The smallest active budget applies, and `[]` means no limit.'),
  onlyDuring: z.array(openHours).describe('The hours in which commands may start. `[]` means at any time.'),
  minSavings: z.number().nonnegative().describe('The least that a command must save an hour.'),
  minSavingsPercent: percent.describe(
    'The least that a command must save, as a share of the price of the nodes that it removes.',
  ),
  headroomPercent: percent
    .lt(100)
    .describe("The share of the pool's CPU and memory that stays unrequested, whichever pool is being consolidated."),
  launchAhead: z
    .boolean()
    .describe(
      'While the pool grows, launches one well-sized node just before its room runs out, so that the provisioner ' +
        'launches fewer small ones. It is true for a NodePool.',
    ),
  maxNodesPerCommand: z.int().positive().describe('The most nodes that one command may remove.'),
  maxPodsPerReplacement: z
    .int()
    .positive()
    .describe('No move fills a node that Ebbtide launched beyond this many pods, not counting DaemonSet pods.'),
  mixCapacityTypes: z
    .boolean()
    .describe(
      'Lets spot nodes replace on-demand ones and the reverse, and lets replicated, stateless pods move to spot. ' +
        'It is also true where the NodePool allows both kinds, or a heavier NodePool allows spot.',
    ),
  minOnDemandPercent: percent.describe(
    "The share of the pool's requested CPU that no move takes off on-demand or reserved nodes.",
  ),
  spotToSpot: z
    .boolean()
    .describe('Lets cheaper spot nodes replace spot nodes. The cheaper ones are often reclaimed sooner.'),
  acceptSpreadWait: z.boolean().describe('Allows a move whose successor must wait until the old Node object has gone.'),
  acceptAntiAffinityWait: z.boolean().describe('Allows a move whose successor must wait until the old pod has ended.'),
  replaceDrifted: z
    .boolean()
    .describe(
      'Replaces nodes whose type, zone, capacity type or taints no longer match the pool, even without ' +
        '`mixCapacityTypes`.',
    ),
  expireAfter: durationOrNever.describe('The age by which a node must have been replaced.'),
  expireAhead: duration.describe('How long before that age the node is replaced, though never before half of it.'),
  requireApproval: z.boolean().describe('Makes each command wait for `ebbtide approve`.'),
  approvalTimeout: positiveDuration.describe('How long a command waits for approval before it is undone.'),
  startFirst: z
    .boolean()
    .optional()
    .describe(
      "Whether a single-replica Deployment's successor starts before the old pod is evicted. If unset, it " +
        'does wherever that is safe. With true, a pod that cannot start first keeps its node.',
    ),
  waitForJobs: duration
    .optional()
    .describe(
      'How long a command may wait for protected jobs to finish. If unset, none waits, and a few surplus nodes that ' +
        'only jobs keep are closed to new pods for up to 6 hours. With 0s, no node is closed for that.',
    ),
  cordon: z
    .boolean()
    .describe('Also cordons a node before its drain, which some database operators take as their cue to fail over.'),
});

export type PoolSettings = z.output<typeof settings>;

export const POOL_DEFAULTS: PoolSettings = {
  taints: [],
  instanceTypes: ['*'],
  minNodes: 0,
  policy: 'Balanced',
  unneededTime: 0,
  budgets: [{ nodes: '10%' }],
  onlyDuring: [],
  minSavings: 0,
  minSavingsPercent: 0,
  headroomPercent: 0,
  launchAhead: false,
  maxNodesPerCommand: Number.POSITIVE_INFINITY,
  maxPodsPerReplacement: Number.POSITIVE_INFINITY,
  mixCapacityTypes: false,
  minOnDemandPercent: 0,
  spotToSpot: false,
  acceptSpreadWait: false,
  acceptAntiAffinityWait: false,
  replaceDrifted: false,
  expireAfter: Number.POSITIVE_INFINITY,
  expireAhead: HOUR,
  requireApproval: false,
  approvalTimeout: HOUR,
  cordon: false,
};

/** Only what the file says: unset keys come from the provider's objects, and then from `POOL_DEFAULTS`. */
const poolConfig = settings.partial().extend({
  name: z.string().min(1).describe("The pool's name, which must be unique."),
  selector: labels
    .optional()
    .describe(
      "The labels of the pool's nodes, which replacements get too. If unset, the pool is the NodePool or node " +
        'group of that name.',
    ),
  zones: z
    .array(z.string().min(1))
    .optional()
    .describe("The zones in which replacements may be launched. If unset, those of the pool's nodes."),
  capacityTypes: z
    .array(capacityType)
    .min(1, 'name at least one, or leave the key out')
    .optional()
    .describe(
      "What replacements may be. If unset, what the pool's nodes are, and with `mixCapacityTypes` also " +
        'on-demand and spot.',
    ),
});

const named = z.object({ name: z.string() });

/** Names are compared also where the pools have other faults, so that all are reported together. */
export const poolConfigs = z.array(poolConfig).superRefine(
  (pools, context) => {
    const names = pools.map((pool) => named.safeParse(pool).data?.name);
    for (const [at, name] of names.entries()) {
      if (name !== undefined && names.indexOf(name) < at)
        context.addIssue({ code: 'custom', path: [at, 'name'], message: 'pool names must differ' });
    }
  },
  { when: ({ value }) => Array.isArray(value) },
);

export type PoolConfig = z.output<typeof poolConfig>;
