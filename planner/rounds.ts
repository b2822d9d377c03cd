import { isSpot } from '../model/node.js';
import type { PlannedCommand } from '../model/plan.js';
import type { Pool } from '../model/pool.js';
import { withDelays } from './brakes/forecast.js';
import { Cluster } from './cluster/cluster.js';
import type { PlanInput, PlanOptions } from './cluster/input.js';
import { jointSavings } from './report/joint.js';
import type { Leftovers } from './report/kept.js';
import { costFloor } from './search/floor.js';
import { replaying } from './search/methods/replay.js';
import type { Search } from './search/methods/search.js';
import { createSearch, planRound } from './search/searches.js';

export interface Rounds extends Leftovers {
  /** As the commands leave it. */
  readonly cluster: Cluster;
  readonly commands: readonly PlannedCommand[];
  readonly search: Search;
}

function play(cluster: Cluster, options: PlanOptions, search = createSearch(cluster, options)): Rounds {
  const commands: PlannedCommand[] = [];
  const later = new Set<string>();
  const last = options.rounds ?? Number.POSITIVE_INFINITY;
  for (let number = 1; number <= last; number++) {
    const round = planRound(cluster, search);
    if (round.commands.length === 0)
      return {
        cluster,
        commands: withDelays(commands, cluster.input),
        search,
        later,
        joint: jointSavings(cluster, options),
      };
    for (const command of round.commands)
      commands.push({ round: number, nodes: command.sources.map(({ name }) => name), ...command });
    if (number === last) for (const { node } of search.surplus(round)) later.add(node.name);
    round.finish();
    options.onProgress?.(`round ${number}: ${commands.length} commands so far, ${cluster.cost().toFixed(2)}/h`);
  }
  return { cluster, commands: withDelays(commands, cluster.input), search, later, joint: new Map() };
}

function mayGoToSpot(cluster: Cluster): boolean {
  const sellsSpot = (pool: Pool): boolean =>
    cluster.launchables(pool).some(({ capacityType }) => capacityType === 'spot');
  const mixes = cluster.pools.some(({ mixCapacityTypes }) => mixCapacityTypes);
  return mixes && (cluster.nodes().some(isSpot) || cluster.pools.some(sellsSpot));
}

function unmixed(input: PlanInput): PlanInput {
  const resolvePools: PlanInput['resolvePools'] = (snapshot, config) =>
    input.resolvePools(snapshot, config).map((pool) => ({ ...pool, mixCapacityTypes: false }));
  return { ...input, resolvePools };
}

/**
 * Plans round by round, as if each were over and the cluster quiet again. It uses `start` up.
 *
 * More choice can lead a search astray. So where spot has gained little, the plan without it is made too, and is gone on
 * from if it is cheaper.
 */
export function playRounds(start: Cluster, options: PlanOptions): Rounds {
  const isCompared = options.rounds === undefined && mayGoToSpot(start);
  const first = play(start, options);
  if (!isCompared) return first;
  const cost = first.cluster.cost();
  const steady = new Cluster(unmixed(start.input));
  if (cost <= costFloor(steady, { ignoreBlockers: false })) return first;
  const { commands } = play(steady, options);
  if (cost <= steady.cost()) return first;
  const again = new Cluster(start.input);
  const second = play(again, options, replaying(commands, createSearch(again, options)));
  return again.cost() < cost ? second : first;
}
