import { instanceTypeOf, isSpot, type Node } from '../../model/node.js';
import type { Pod } from '../../model/pod.js';
import type { Pool } from '../../model/pool.js';
import type { Candidate } from '../cluster/candidate.js';
import type { Cluster } from '../cluster/cluster.js';
import { hasRoomFor, type Launchable, totalRequests } from '../cluster/launchable.js';
import { memo } from '../memo.js';
import type { Host } from '../scheduling/layout.js';
import { type Proposal, poolsOf, totalPrice } from './proposal.js';
import type { Trial } from './trial.js';

// The cloud takes spot machines back a type at a time, so no type should hold more than half of a pool's.

const FEWEST_NODES = 4;
const MOST_PREMIUM = 0.05;
/** How many smaller nodes may stand in for one. */
const MOST_PARTS = 4;
/** How many nodes of the largest type are tried in place of one that spreads the pool. */
const MOST_RIVALS = 3;
/** For each percent that a type holds over half, a search favours the others by so many percent. */
const LEAN = 0.4;

/** A pool's spot cores, by instance type. */
export class SpotMix {
  private readonly cores = new Map<string | undefined, number>();
  private total = 0;
  private nodes = 0;
  /** Nodes that may yet become spot count too, since the first launches decide how the mix can end. */
  private readonly size: number;

  /** As the layout stands, with what has been `launched` and is no member yet, and without what is `leaving`. */
  constructor(cluster: Cluster, pool: Pool, launched: readonly Launchable[], leaving: readonly Candidate[] = []) {
    const members = (each: Pool): Host[] =>
      [...cluster.state(each).members.keys()].flatMap((name) => cluster.layout.hosts.get(name) ?? []);
    for (const host of members(pool))
      if (!host.closed && !leaving.some((each) => each.host === host)) this.add(host.node);
    for (const each of launched) if (each.pool === pool) this.add(each.template);
    this.size = cluster.pools.filter((each) => cluster.suppliersOf(each).includes(pool)).flatMap(members).length;
  }

  add(node: Node): void {
    if (!isSpot(node)) return;
    const [type, cores] = [instanceTypeOf(node), node.allocatable.cpu ?? 0];
    this.cores.set(type, (this.cores.get(type) ?? 0) + cores);
    this.total += cores;
    this.nodes++;
  }

  /** The type that holds more than half, in a pool that is large enough for that to matter. */
  dominant(): { type: string; share: number } | undefined {
    const [type, cores = 0] = [...this.cores].find(([, cores]) => cores > this.total / 2) ?? [];
    return type !== undefined && this.nodes >= FEWEST_NODES ? { type, share: cores / this.total } : undefined;
  }

  /** Nodes that may yet become spot count here too. */
  get isLarge(): boolean {
    return Math.max(this.size, this.nodes) >= FEWEST_NODES;
  }

  shareOf(node: Node): number {
    return (this.cores.get(instanceTypeOf(node)) ?? 0) / this.total;
  }

  /** The share that its type would hold. */
  shareWith({ instanceType, template }: Launchable, count = 1): number {
    const added = count * (template.allocatable.cpu ?? 0);
    return ((this.cores.get(instanceType) ?? 0) + added) / (this.total + added);
  }

  /** Whether its type is in the pool already, and would hold too much. */
  isCrowdedBy(launch: Launchable): boolean {
    const isLarge = Math.max(this.size, this.nodes + 1) >= FEWEST_NODES;
    return isLarge && this.cores.has(launch.instanceType) && this.shareWith(launch) > 0.5;
  }

  /** The share of the other types, if so many cores of them came. */
  shareBeside({ instanceType }: Launchable, cores: number): number {
    return 1 - (this.cores.get(instanceType) ?? 0) / (this.total + cores);
  }
}

/** First fit, largest first. Undefined if they do not fit. */
function divide(pods: readonly Pod[], launch: Launchable, count: number): Pod[][] | undefined {
  const parts = Array.from({ length: count }, (): Pod[] => []);
  const cpu = ({ spec }: Pod): number => spec.requests.cpu ?? 0;
  for (const pod of pods.toSorted((a, b) => cpu(b) - cpu(a))) {
    const part = parts.find((each) => hasRoomFor(launch, totalRequests([...each, pod])));
    if (!part) return undefined;
    part.push(pod);
  }
  return parts;
}

interface StandIn {
  readonly launch: Launchable;
  /** The pods of each node. */
  readonly parts: readonly (readonly Pod[])[];
}

/** The cheapest nodes of another type for the same pods, if the pool's spot capacity then costs at most 5% more. */
function standInFor(cluster: Cluster, mix: SpotMix, planned: Launchable, pods: readonly Pod[]): StandIn | undefined {
  const cores = ({ template }: Launchable): number => template.allocatable.cpu ?? 1;
  const options = cluster
    .launchables(planned.pool)
    .filter(({ capacityType, zone }) => capacityType === 'spot' && zone === planned.zone)
    .map((launch) => ({ launch, count: Math.max(1, Math.round(cores(planned) / cores(launch))) }))
    .map((option) => ({
      ...option,
      price: option.count * option.launch.price,
      share: Math.max(0.5, mix.shareWith(option.launch, option.count)),
    }))
    .filter(({ count, share }) => count <= MOST_PARTS && share < mix.shareWith(planned))
    // Taken as if every other type in the pool had been as much dearer.
    .filter(({ price }) => (price / planned.price - 1) * mix.shareBeside(planned, cores(planned)) <= MOST_PREMIUM)
    .sort((a, b) => a.share - b.share || a.price - b.price);
  for (const { launch, count } of options) {
    if (launch.instanceType === planned.instanceType) continue;
    const parts = divide(pods, launch, count);
    if (parts && pods.every((pod) => !cluster.layout.staticRefusal(pod, launch.template))) return { launch, parts };
  }
  return undefined;
}

/**
 * The trial's proposal with other types for the spot launches that would crowd their pool; undefined if there are none.
 * Each launch keeps its index. `launched` are those of the commands beside it.
 */
export function diversified(cluster: Cluster, trial: Trial, launched: readonly Launchable[]): Proposal | undefined {
  const { proposal, added, placements } = trial;
  const planned = proposal.launches ?? [];
  if (!planned.some(({ capacityType }) => capacityType === 'spot')) return undefined;
  const launches = [...planned];
  const wishes = new Map(placements.map(({ pod, to }) => [pod, added.includes(to) ? added.indexOf(to) : to]));
  const mixes = new Map<Pool, SpotMix>();
  for (const [index, launch] of planned.entries()) {
    if (launch.capacityType !== 'spot') continue;
    const { pool } = launch;
    const mix = memo(mixes, pool, () => new SpotMix(cluster, pool, launched));
    const pods = placements.filter(({ to }) => to === added[index]).map(({ pod }) => pod);
    const chosen = (mix.isCrowdedBy(launch) && standInFor(cluster, mix, launch, pods)) || { launch, parts: [pods] };
    for (const [part, its] of chosen.parts.entries()) {
      const at = part === 0 ? index : launches.length;
      launches[at] = chosen.launch;
      mix.add(chosen.launch.template);
      for (const pod of its) wishes.set(pod, at);
    }
  }
  return planned.every((launch, index) => launch === launches[index]) ? undefined : { ...proposal, launches, wishes };
}

/** The other types that would crowd the pool in place of this launch, beside what is `launched`. */
export function crowdedTypes(cluster: Cluster, launch: Launchable, launched: readonly Launchable[]): string[] {
  if (launch.capacityType !== 'spot') return [];
  const mix = new SpotMix(cluster, launch.pool, launched);
  const types = cluster
    .launchables(launch.pool)
    .flatMap((each) => (each.capacityType === 'spot' && mix.isCrowdedBy(each) ? each.instanceType : []));
  return [...new Set(types)].filter((type) => type !== launch.instanceType);
}

function stayingSpot(cluster: Cluster, pool: Pool): Candidate[] {
  return cluster.candidates(pool).filter(({ node, host }) => isSpot(node) && !host.closed);
}

/** What a core may cost for the search: that of the largest type, and the less the more that type has over half. */
function parOf(cluster: Cluster, pool: Pool, mix: SpotMix): number {
  const [largest] = stayingSpot(cluster, pool)
    .map(({ node, price }) => ({ share: mix.shareOf(node), rate: price / (node.allocatable.cpu || 1) }))
    .sort((a, b) => b.share - a.share || a.rate - b.rate);
  if (!largest || !mix.isLarge) return Number.POSITIVE_INFINITY;
  return largest.rate * (1 - LEAN * Math.max(0, largest.share - 0.5));
}

/**
 * What a search should take off a node's price for the spread that it gives. Otherwise it would keep only the cheapest
 * type, and swap each stand-in for it again. No pod is moved to keep an empty node.
 */
export function spreadWorth(cluster: Cluster, launched: readonly Launchable[]): (candidate: Candidate) => number {
  const known = new Map<Pool, { mix: SpotMix; par: number }>();
  return ({ node, pool, price, pods }) => {
    if (pods.length === 0 || !isSpot(node)) return 0;
    const { mix, par } = memo(known, pool, () => {
      const mix = new SpotMix(cluster, pool, launched);
      return { mix, par: parOf(cluster, pool, mix) };
    });
    if (mix.shareOf(node) > 0.5) return 0;
    // Half of the pool at twice the premium makes the whole of it that much dearer.
    return Math.max(0, price - Math.max(price / (1 + 2 * MOST_PREMIUM), par * (node.allocatable.cpu || 1)));
  };
}

/**
 * For a consolidation that would leave one type with more than half of its pool: nodes of that type, about as dear, whose
 * removal would leave a better mix. The least loaded come first, and an empty node gives way only to an empty one.
 */
export function rivalsOf(cluster: Cluster, proposal: Proposal, launched: readonly Launchable[]): Candidate[] {
  const { sources, launches = [], purpose } = proposal;
  const spotSources = purpose ? [] : sources.filter(({ node }) => isSpot(node));
  return poolsOf(spotSources).flatMap((pool) => {
    const dominant = new SpotMix(cluster, pool, [...launched, ...launches], sources).dominant();
    const isDominant = ({ node }: Candidate): boolean => instanceTypeOf(node) === dominant?.type;
    const lost = spotSources.filter((each) => each.pool === pool && !isDominant(each));
    if (!dominant || lost.length === 0) return [];
    const spot = stayingSpot(cluster, pool);
    const leastPrice = Math.max(...lost.map(({ price }) => price)) - MOST_PREMIUM * totalPrice(spot);
    const isEmpty = lost.every(({ pods }) => pods.length === 0);
    return spot
      .filter((each) => isDominant(each) && each.blockers.length === 0 && each.price >= leastPrice)
      .filter(({ pods }) => !isEmpty || pods.length === 0)
      .sort((a, b) => b.host.free('cpu') - a.host.free('cpu'))
      .slice(0, MOST_RIVALS)
      .filter((rival) => (new SpotMix(cluster, pool, launched, [rival]).dominant()?.share ?? 0) < dominant.share);
  });
}

/** In their order, but with the spot types taking turns. A round would refuse a run of one type from an even pool. */
export function typesInTurn<T>(items: Iterable<T>, nodeOf: (item: T) => Node): T[] {
  const counts = new Map<string | undefined, number>();
  const turns = [...items].map((item) => {
    const node = nodeOf(item);
    if (!isSpot(node)) return { item, turn: 0 };
    const turn = counts.get(instanceTypeOf(node)) ?? 0;
    counts.set(instanceTypeOf(node), turn + 1);
    return { item, turn };
  });
  return turns.sort((a, b) => a.turn - b.turn).map(({ item }) => item);
}
