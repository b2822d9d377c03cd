import type { Config } from '../../model/config/config.js';
import type { PoolSettings } from '../../model/config/pool.js';
import { parseDuration } from '../../model/duration.js';
import { isBeingRemoved, type Node, zoneOf } from '../../model/node.js';
import type { Member } from '../../model/pool.js';
import type { Refusal } from '../../model/refusal.js';
import { parseAmount, type Resources } from '../../model/resources.js';
import { meets, type Selector } from '../../model/selector.js';
import type { Snapshot } from '../../model/snapshot.js';
import { CAPACITY_TYPE, KARPENTER_NODE_POOL, OS, REGION, ZONE } from '../../model/well-known.js';
import { conditionIn } from '../object.js';
import { type Description, distinct, type Origin, providerRefusal, sole } from '../origin.js';
import { budgetsOf, consolidatesItself, reasonsHandedOver } from './budgets.js';
import { chosenConsolidateAfter, custodyOf, howToAdopt, whyUnusable } from './custody.js';
import { nodeClassOf } from './node-class.js';
import {
  claimLabels,
  INITIALIZED,
  minValuesOf,
  type NodeClaim,
  type NodePool,
  nodeClaimsOf,
  nodePoolsOf,
  REGISTERED,
  requirementsOf,
} from './records.js';

const POLICIES: readonly PoolSettings['policy'][] = ['WhenEmpty', 'Balanced', 'WhenEmptyOrUnderutilized'];

/** Karpenter has no `skipNodesWith…` rules, and says itself which nodes have drifted. */
const OF_ANY_POOL = { skipNodesByDefault: false, findsDrift: true };

export function karpenterOrigin({ fleet, nodes: allNodes }: Snapshot, config: Config): Origin {
  const nodePools = new Map(nodePoolsOf(fleet).map((pool) => [pool.metadata.name, pool]));
  const claims = new Map(nodeClaimsOf(fleet).map((claim) => [claim.status.providerID, claim]));
  // Without this provider the plan only shows what could be saved, so nothing stands in its way.
  const acting = config.provider === 'karpenter';
  const poolOf = (node: Node): string | undefined => node.labels[KARPENTER_NODE_POOL];

  const own = allNodes.filter(poolOf);
  const weightOf = (node: Node): number => nodePools.get(poolOf(node) ?? '')?.spec.weight ?? Number.POSITIVE_INFINITY;
  const lightest = own.reduce((least, node) => Math.min(least, weightOf(node)), Number.POSITIVE_INFINITY);

  return {
    poolOf,
    preferred: [...nodePools].flatMap(([name, { spec }]) => (spec.weight > lightest ? name : [])),
    describe({ name, selector }, nodes): Description {
      const owner = selector?.[KARPENTER_NODE_POOL] ?? (nodes.length > 0 ? sole(nodes.map(poolOf)) : name);
      const nodePool = nodePools.get(owner ?? '');
      const driftIsOurs = nodePool !== undefined && reasonsHandedOver(nodePool).includes('Drifted');
      const members = nodes.map((node) => {
        const claim = node.providerId === undefined ? undefined : claims.get(node.providerId);
        return { ...memberOf(node, claim, driftIsOurs), refusal: acting ? whyNotRemovable(node, claim) : undefined };
      });
      if (!nodePool) {
        const refusal = providerRefusal(`pool ${name} matches no NodePool, or several`);
        return { members, ...OF_ANY_POOL, refusal: acting ? refusal : undefined };
      }
      const refusal = whyLeftAlone(nodePool);
      const adopted = custodyOf(nodePool).state === 'adopted';
      // An empty pool would launch where its neighbours run.
      const settings = settingsOf(nodePool, nodes.length > 0 ? nodes : own);
      const mixCapacityTypes = mixes(nodePool, settings.capacityTypes ?? [], [...nodePools.values()]);
      const nodeClass = nodeClassOf(nodePool, allNodes, fleet);
      return {
        ...settings,
        nodeClass,
        mixCapacityTypes,
        // Karpenter launches the cheapest node for the pods that wait just then.
        launchAhead: true,
        members,
        ...OF_ANY_POOL,
        replaceDrifted: driftIsOurs,
        adopted,
        refusal,
      };
    },
  };
}

function memberOf(node: Node, claim: NodeClaim | undefined, driftIsOurs: boolean): Member {
  const lifetime = parseDuration(claim?.spec.expireAfter ?? 'Never');
  const born = claim?.metadata.creationTimestamp;
  const drifted = claim && driftIsOurs ? conditionIn(claim, 'Drifted', 'True') : undefined;
  return {
    node,
    leaving: isBeingRemoved(node) || Boolean(claim?.metadata.deletionTimestamp),
    expiresAt: born && lifetime !== undefined ? Date.parse(born) + lifetime : undefined,
    drift: drifted && `Karpenter reports ${drifted.reason || 'drift'}`,
  };
}

function whyNotRemovable(node: Node, claim: NodeClaim | undefined): Refusal | undefined {
  if (!claim) return providerRefusal('the node has no NodeClaim', node);
  if (node.labels[INITIALIZED] === 'true') return undefined;
  return { code: 'TooRecent', message: 'Karpenter has not yet initialized the node', node: node.name };
}

function whyLeftAlone(pool: NodePool): Refusal | undefined {
  const unusable = whyUnusable(pool);
  if (unusable) return providerRefusal(unusable);
  if (!consolidatesItself(pool)) return undefined;
  const since = custodyOf(pool).state === 'reverted' ? ', whose adoption was reverted' : '';
  const message = `Karpenter still consolidates NodePool ${pool.metadata.name}${since}. ${howToAdopt(pool)}`;
  return { code: 'RivalConsolidation', message };
}

/** The values that the requirements list for a key, or else those in use, as far as the requirements allow them. */
function allowed(requirements: Selector, key: string, inUse: readonly (string | undefined)[]): string[] | undefined {
  const rules = requirements.filter((rule) => rule.key === key);
  const values = distinct(rules.find((rule) => rule.operator === 'In')?.values ?? inUse);
  const left = values.filter((value) => rules.every((rule) => meets(rule, value)));
  return left.length > 0 ? left : undefined;
}

/** Karpenter would have launched spot here if there had been any, from this pool or from a heavier one. */
function mixes({ spec }: NodePool, capacityTypes: readonly string[], all: readonly NodePool[]): boolean {
  const offersSpot = (other: NodePool): boolean =>
    !!allowed(requirementsOf(other), CAPACITY_TYPE, [])?.includes('spot');
  if (capacityTypes.includes('spot')) return capacityTypes.length > 1;
  return all.some((other) => other.spec.weight > spec.weight && offersSpot(other));
}

function spareOf({ spec, status }: NodePool): Resources | undefined {
  if (!spec.limits) return undefined;
  const spare = Object.entries(spec.limits).map(([name, limit]) => {
    const used = parseAmount(name, status.resources[name] ?? '0') ?? 0;
    return [name, Math.max(0, (parseAmount(name, limit) ?? 0) - used)];
  });
  return Object.fromEntries(spare);
}

function settingsOf(pool: NodePool, nodes: readonly Node[]): Omit<Description, 'members'> {
  const requirements = requirementsOf(pool);
  const inUse = (key: string): (string | undefined)[] => nodes.map((node) => node.labels[key]);
  const minValues = minValuesOf(pool);
  const region = sole(inUse(REGION));
  const { consolidationPolicy } = pool.spec.disruption;
  const unready = conditionIn(pool, 'Ready', 'False');
  return {
    labels: {
      [OS]: sole(inUse(OS)) ?? allowed(requirements, OS, [])?.[0] ?? 'linux',
      ...(region && { [REGION]: region }),
      ...claimLabels(pool),
      [REGISTERED]: 'true',
      [INITIALIZED]: 'true',
    },
    requirements,
    shippedTypes: ['*'],
    zones: allowed(requirements, ZONE, nodes.map(zoneOf)),
    capacityTypes: allowed(requirements, CAPACITY_TYPE, inUse(CAPACITY_TYPE)),
    spare: spareOf(pool),
    weight: pool.spec.weight,
    minValues: Object.keys(minValues).length > 0 ? minValues : undefined,
    startupTaints: pool.spec.template.spec.startupTaints.map(({ key }) => key),
    policy: POLICIES.find((policy) => policy === consolidationPolicy),
    // `Never` is how Karpenter's own consolidation is turned off, so without a record of more it leaves our default.
    consolidateAfter: parseDuration(chosenConsolidateAfter(pool)),
    budgets: budgetsOf(pool),
    outage: unready && `NodePool ${pool.metadata.name} is not Ready${unready.reason ? ` (${unready.reason})` : ''}`,
    fixed: {
      taints: pool.spec.template.spec.taints,
      ...(unready && { instanceTypes: [] }),
    },
  };
}
