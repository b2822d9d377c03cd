import type { LaunchOption, Replacement, RunningCommand } from '../../model/command.js';
import { NO_FACTS } from '../../model/facts.js';
import type { Node } from '../../model/node.js';
import type { Pool } from '../../model/pool.js';
import { type Refusal, refused, type Verdict } from '../../model/refusal.js';
import { addResources, type Resources } from '../../model/resources.js';
import { Cluster } from '../cluster/cluster.js';
import type { PlanInput } from '../cluster/input.js';
import { isOption, type Launchable, launchablesOf, totalRequests } from '../cluster/launchable.js';
import { Prices } from '../cluster/prices.js';
import { Sizes } from '../cluster/sizes.js';
import { highestPrice, narrowness, type Order, spotChoice } from '../round/alternatives.js';
import { Bounds } from '../round/bounds.js';

/** An hour. Undefined where the catalog has no price for the node. */
export function priceOfNode(
  { config, catalog }: Pick<PlanInput, 'config' | 'catalog'>,
  node: Node,
): number | undefined {
  return new Prices(config, catalog).ofNode(node);
}

export function findLaunchable(cluster: Cluster, poolName: string, option: LaunchOption): Launchable | Refusal {
  const pool = cluster.pools.find(({ name }) => name === poolName);
  const launchable = pool && launchablesOf(pool, cluster, option.instanceType).find((each) => isOption(each, option));
  const what = `${option.capacityType} ${option.instanceType}${option.zone && ` in ${option.zone}`}`;
  return (
    pool?.refusal ??
    launchable ?? { code: 'LaunchFailed', pool: poolName, message: `pool ${poolName} may not launch ${what}` }
  );
}

/**
 * The first of its options that the pool may still launch. A pool's zones default to those of its nodes, so another
 * command can take away the one that was planned.
 */
export function firstLaunchable(cluster: Cluster, replacement: Replacement): Launchable | Refusal {
  const planned = findLaunchable(cluster, replacement.pool, replacement);
  if (!('code' in planned)) return planned;
  const fallbacks = replacement.fallbacks.map((option) => findLaunchable(cluster, replacement.pool, option));
  return fallbacks.find((found) => !('code' in found)) ?? planned;
}

/** For spot, the cloud may choose among all types that would serve, since it knows which pools are deep. */
function choiceFor(
  cluster: Cluster,
  command: RunningCommand,
  { launch, pods }: Omit<Order, 'maxPrice'>,
  planned: Replacement,
): Launchable[] {
  // With no pods to hold, the cloud would take the smallest type.
  if (launch.capacityType !== 'spot' || command.method === 'ahead') return [launch];
  const maxPrice = highestPrice(planned, { ...command, launches: command.replacements.length });
  const bounds = new Bounds(cluster);
  const fitting = spotChoice(cluster, { launch, pods, maxPrice }).filter(
    (each) => each === launch || bounds.refusals({ sources: [], launches: [each] }).length === 0,
  );
  const spread = fitting.filter((each) => each === launch || !planned.crowded?.includes(each.instanceType));
  return narrowness(spread) ? fitting : spread;
}

/** The size that a node which has just joined was planned with, but for the assumed disk. */
export function plannedSize(
  input: PlanInput,
  poolName: string,
  option: LaunchOption,
  joined: Node,
): Resources | undefined {
  const { snapshot, config, catalog } = input;
  const nodes = snapshot.nodes.filter(({ uid }) => uid !== joined.uid);
  const pool = input.resolvePools({ ...snapshot, nodes }, config).find(({ name }) => name === poolName);
  const prices = new Prices(config, catalog);
  const offering = prices.offering(option.instanceType, option.capacityType, option.zone);
  return pool && offering && new Sizes(pool, prices).of(offering);
}

/** What to ask the provider for. It refuses whatever the pool may not launch. */
export function launchPlan(
  input: PlanInput,
  command: RunningCommand,
  replacementName: string,
  option: LaunchOption,
): Verdict<{ pool: Pool; template: Node; requests: Resources; instanceTypes: string[] }> {
  // A command does not see the controller's memory.
  const facts = { ...NO_FACTS, ...input.facts, unavailable: command.avoids ?? [] };
  const cluster = new Cluster({ ...input, facts }, command);
  const planned = command.replacements.find(({ name }) => name === replacementName);
  if (!planned) return refused({ code: 'NotAdmitted', message: `the command has no replacement ${replacementName}` });
  const launch = findLaunchable(cluster, planned.pool, option);
  if ('code' in launch) return refused(launch);
  const uids = new Set(command.moves.filter(({ to }) => to === replacementName).map(({ uid }) => uid));
  const pods = input.snapshot.pods.filter(({ uid }) => uids.has(uid));
  const choice = choiceFor(cluster, command, { launch, pods }, planned);
  const narrow = launch.capacityType === 'spot' && narrowness(choice);
  if (narrow) return refused(narrow);
  const { pool, template } = launch;
  const requests = addResources(totalRequests(pods), cluster.layout.daemonRequests(template));
  return { ok: true, pool, template, requests, instanceTypes: choice.map(({ instanceType }) => instanceType) };
}
