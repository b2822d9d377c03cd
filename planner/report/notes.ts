import { capacityTypeOf, instanceTypeOf, isReady, type Node } from '../../model/node.js';
import type { Pool } from '../../model/pool.js';
import { describePricing } from '../../model/pricing.js';
import type { Cluster } from '../cluster/cluster.js';
import { whyNoOffering } from '../cluster/offerings.js';
import { ESTIMATE } from '../cluster/prices.js';
import { notesOnCommitments } from './commitments.js';

const CHECKS: Readonly<Record<string, string>> = {
  PodDisruptionBudget: 'disruption budgets',
  ReplicaSet: 'missing controllers, replica counts and rollouts',
  ReplicationController: 'missing controllers and replica counts',
  Deployment: 'rollouts and starting first',
  StatefulSet: 'missing controllers, rollouts and ordinals',
  DaemonSet: 'missing controllers',
  Job: 'missing controllers and backoff limits',
  CSINode: 'volume attach limits',
};

function neededKinds({ input: { snapshot } }: Cluster): Set<string> {
  const kinds = new Set(['PodDisruptionBudget']);
  for (const { owner, claims } of snapshot.pods) {
    if (owner) kinds.add(owner.kind);
    if (claims.length > 0) kinds.add('CSINode');
  }
  if (kinds.has('ReplicaSet')) kinds.add('Deployment');
  return kinds;
}

/** A typing mistake in a pool must not pass for a pool with nothing to save. */
function notesOnPool(cluster: Cluster, pool: Pool): string[] {
  const isEmpty = pool.members.length === 0;
  const notes = isEmpty ? [`Pool ${pool.name} has no nodes.`] : [];
  // An empty one matters only where lighter pools could go back to it.
  if (isEmpty && pool.weight === undefined) return notes;
  const so = isEmpty ? 'so no node moves to it' : 'so its nodes are only deleted';
  if (pool.outage) return [...notes, `${pool.outage}, ${so}.`];
  if (cluster.prices.estimated || pool.instanceTypes.length === 0 || cluster.launchables(pool).length > 0) return notes;
  const { shipped } = cluster.prices;
  if (shipped && pool.shippedTypes.length === 0)
    return [`Ebbtide cannot launch into the node group ${pool.name}, ${so}.`];
  const where = shipped ? 'the price list' : 'the catalog';
  return [...notes, `No offering in ${where} suits pool ${pool.name}, ${so}: ${whyNoOffering(pool, cluster)}.`];
}

/** The pools' nodes whose price is a guess. */
export function estimatedNodes({ pools, prices }: Cluster): Node[] {
  return pools.flatMap(({ members }) => members.flatMap(({ node }) => (prices.isEstimated(node) ? node : [])));
}

function notesOnEstimates(cluster: Cluster): string[] {
  const rates = `${ESTIMATE.core} a core, ${ESTIMATE.gib} a GiB and ${ESTIMATE.gpu} a GPU, by the hour`;
  if (cluster.prices.estimated)
    return [`There is no catalog, so prices are estimates (${rates}) and nodes are only deleted.`];
  const nodes = estimatedNodes(cluster);
  if (nodes.length === 0) return [];
  const kinds = [
    ...new Set(nodes.map((node) => `${capacityTypeOf(node)} ${instanceTypeOf(node) ?? 'nodes of no type'}`)),
  ];
  const named = `${kinds.sort().slice(0, 5).join(', ')}${kinds.length > 5 ? ` and ${kinds.length - 5} more` : ''}`;
  return [
    `The price list lacks ${named}. So ${nodes.length} of the nodes have estimated prices (${rates}), and are only deleted.`,
  ];
}

/** What the reader of a plan should know about how it was made. */
export function notesOn(cluster: Cluster): string[] {
  const { prices, pools, input } = cluster;
  const notes = input.pricing ? [describePricing(input.pricing, input.now)] : [];
  notes.push(...(input.snapshot.gaps ?? []));
  if (pools.every(({ members }) => members.length === 0))
    notes.push('No node is in a pool. Give each pool a selector in the config.');
  else notes.push(...pools.flatMap((pool) => notesOnPool(cluster, pool)));
  for (const message of new Set(pools.map(({ unadopted }) => unadopted?.message)))
    if (message) notes.push(`This shows what would run, but Ebbtide may not act yet: ${message}`);
  const slotless = input.snapshot.nodes.filter((node) => isReady(node) && !node.allocatable.pods).length;
  if (slotless > 0) notes.push(`No pod fits on ${slotless} of the nodes, whose allocatable gives no number of pods.`);
  notes.push(...notesOnEstimates(cluster), ...notesOnCommitments(cluster));
  const unpriced = pools
    .flatMap(({ members }) => members)
    .filter(({ node }) => prices.ofNode(node) === undefined).length;
  if (unpriced > 0) notes.push(`Costs leave out ${unpriced} of the nodes, for which the catalog has no price.`);
  if (!input.snapshot.kinds.has('Pod')) notes.push('The snapshot has no pods at all, so every node looks empty.');
  const needed = neededKinds(cluster);
  for (const [kind, check] of Object.entries(CHECKS)) {
    if (needed.has(kind) && !input.snapshot.kinds.has(kind))
      notes.push(`The snapshot has no ${kind}s, so the checks for ${check} abstained.`);
  }
  return notes;
}
