import type { Command, LaunchOption } from '../../model/command.js';
import type { Pod } from '../../model/pod.js';
import type { Refusal } from '../../model/refusal.js';
import type { Cluster } from '../cluster/cluster.js';
import { hasRoomFor, isOption, type Launchable, totalRequests } from '../cluster/launchable.js';
import { purposeOf } from './proposal.js';
import type { Trial } from './trial.js';

/** AWS passes no more than these on to EC2. */
const MOST_SPOT_TYPES = 60;

/** A replacement, what it must hold, and the price at which its command would stop paying. */
export interface Order {
  readonly launch: Launchable;
  readonly pods: readonly Pod[];
  readonly maxPrice: number;
}

/** A consolidation must still pay if each of its `launches` comes at its highest price. */
export function highestPrice(
  { price }: LaunchOption,
  { reason, savings, launches }: Pick<Command, 'reason' | 'savings'> & { readonly launches: number },
): number {
  return reason === 'Underutilized' ? price + savings / launches - 1e-9 : Number.POSITIVE_INFINITY;
}

export function ordersOf({ proposal, added, placements }: Trial, savings: number): Order[] {
  const { launches = [] } = proposal;
  const terms = { reason: purposeOf(proposal).reason, savings, launches: launches.length };
  return launches.map((launch, index) => ({
    launch,
    pods: placements.filter(({ to }) => to === added[index]).map(({ pod }) => pod),
    maxPrice: highestPrice(launch, terms),
  }));
}

/** What else of its capacity type would serve, cheapest first. */
export function* alternativesTo(cluster: Cluster, { launch, pods, maxPrice }: Order): Generator<Launchable> {
  const { layout } = cluster;
  const { commitments } = cluster.bill;
  const group = commitments.groupOf(launch);
  const demand = totalRequests(pods);
  const zoneMatters = pods.some((pod) => layout.isEntangled(pod));
  for (const other of cluster.launchables(launch.pool)) {
    if (other.price >= maxPrice) return;
    // The planned type may cost nothing, and then another has only the saving to spend.
    if (group !== undefined && commitments.groupOf(other) !== group && other.price >= maxPrice - launch.price) continue;
    if (
      isOption(other, launch) ||
      other.capacityType !== launch.capacityType ||
      (zoneMatters && other.zone !== launch.zone)
    )
      continue;
    if (hasRoomFor(other, demand) && pods.every((pod) => !layout.staticRefusal(pod, other.template))) yield other;
  }
}

/** The types from which the cloud may choose for a spot launch, the planned one first. */
export function spotChoice(cluster: Cluster, order: Order): Launchable[] {
  const { launch } = order;
  const choice = [launch];
  for (const other of alternativesTo(cluster, order)) {
    if (other.zone === launch.zone && choice.push(other) >= MOST_SPOT_TYPES) break;
  }
  return choice;
}

/** Why the pool would not take so narrow a choice. */
export function narrowness(choice: readonly Launchable[]): Refusal | undefined {
  const pool = choice[0]?.pool;
  const valuesOf = (key: string): number => new Set(choice.flatMap(({ template }) => template.labels[key] ?? [])).size;
  const [key, least] = Object.entries(pool?.minValues ?? {}).find(([key, least]) => valuesOf(key) < least) ?? [];
  if (!pool || key === undefined) return undefined;
  const message = `pool ${pool.name} wants a choice of ${least} values of ${key}, and ${valuesOf(key)} would hold the pods and pay`;
  return { code: 'MinValues', pool: pool.name, message };
}

export function minValuesRefusals(cluster: Cluster, trial: Trial, savings: number): Refusal[] {
  const { launches = [] } = trial.proposal;
  const isBound = ({ capacityType, pool }: Launchable): boolean => capacityType === 'spot' && !!pool.minValues;
  if (!launches.some(isBound)) return [];
  return ordersOf(trial, savings).flatMap(
    (order) => (isBound(order.launch) && narrowness(spotChoice(cluster, order))) || [],
  );
}
