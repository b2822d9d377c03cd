import type { Churn } from '../model/churn.js';
import type { Command } from '../model/command.js';
import type { Demand } from '../model/demand.js';
import type { NodeRef } from '../model/node.js';
import type { Coverage } from '../model/plan.js';
import type { Pool } from '../model/pool.js';
import type { ReasonCode, Refusal } from '../model/refusal.js';
import { isOld, type RollOutlook } from '../model/roll.js';
import { NO_TARGET, type RememberedTarget } from '../model/target.js';
import { planChurn } from './churn/churn.js';
import { Cluster } from './cluster/cluster.js';
import { needsDriftRoll } from './cluster/drift.js';
import type { PlanInput, PlanOptions } from './cluster/input.js';
import { planRoll, takeBack } from './roll/rolls.js';
import { launchesAhead } from './round/ahead.js';
import { nextPart } from './round/parts.js';
import { Round } from './round/round.js';
import { createSearch, planRound } from './search/searches.js';

/** Whose demand the controller remembers. */
const MOST_POOLS = 100;

export interface Surplus extends NodeRef {
  readonly pool: string;
  /** Why it does not go now. Empty for a source of `commands`. */
  readonly waits: readonly Refusal[];
}

export interface NextStep {
  /** Any subset of them is safe to start. */
  readonly commands: readonly Command[];
  /** The nodes that the plan removes, now or later. */
  readonly surplus: readonly Surplus[];
  readonly churn: Churn;
  readonly rolls: readonly RollOutlook[];
  /** The pools whose drift needs a roll, and that have none. */
  readonly drifted: readonly string[];
  readonly pools: readonly Pool[];
  /** An hour, as the cluster stands. */
  readonly cost: number;
  /** How many nodes each blocker keeps. */
  readonly kept: Partial<Record<ReasonCode, number>>;
  /** Time alone may change the answer, so an unchanged cluster is still worth searching again. */
  readonly waitsOnTime: boolean;
  readonly coverage: Coverage;
  /** For the controller to remember. */
  readonly demand: readonly Demand[];
  readonly target: RememberedTarget;
}

/** Only in a pool at rest, and one at a time: any other change could take the room that the rest of the node counts on. */
function addPart(round: Round): void {
  const { cluster } = round;
  const busy = new Set(
    [...round.commands, ...cluster.facts.running].flatMap(({ sources }) => sources.map(({ pool }) => pool)),
  );
  const patient = new Round(cluster, { patient: true, after: round });
  for (const candidate of cluster.candidates()) {
    const part = busy.has(candidate.pool.name) ? undefined : nextPart(patient, candidate);
    if (part && round.attempt(part).ok) return;
  }
}

/** One round, for the worker. */
export function planNext(input: PlanInput, options: PlanOptions = {}): NextStep {
  const cluster = new Cluster(input);
  const candidates = cluster.candidates();
  const search = createSearch(cluster, options);
  const round = planRound(cluster, search);

  addPart(round);
  const { rolls = [] } = cluster.facts;
  const outlooks = rolls.map((roll) => planRoll(round, roll));
  const [undoing] = rolls.flatMap((roll) => takeBack(input, roll) ?? []);

  const surplus = new Map<string, Surplus>();
  for (const { name, uid, pool } of round.commands.flatMap(({ sources }) => sources))
    surplus.set(name, { name, uid, pool, waits: [] });
  for (const candidate of search.surplus(round)) {
    const { node, pool } = candidate;
    if (surplus.has(node.name)) continue;
    const sources = [candidate];
    surplus.set(node.name, {
      name: node.name,
      uid: node.uid,
      pool: pool.name,
      waits: [
        ...candidate.blockers,
        ...round.waits(candidate),
        ...round.delays({ sources }),
        ...round.oversize(sources),
      ],
    });
  }

  for (const { node, pool, member } of candidates) {
    // So that new pods are led away from a roll's old nodes.
    if (
      !surplus.has(node.name) &&
      rolls.some((roll) => roll.state === 'rolling' && roll.pool === pool.name && isOld(roll, member))
    )
      surplus.set(node.name, { name: node.name, uid: node.uid, pool: pool.name, waits: [] });
  }

  const kept: NextStep['kept'] = {};
  for (const { blockers } of candidates) {
    for (const code of new Set(blockers.map(({ code }) => code))) kept[code] = (kept[code] ?? 0) + 1;
  }
  const coverage = search.coverage();
  const waitsOnTime =
    coverage.cutShort ||
    outlooks.some(({ waits }) => waits.length > 0) ||
    [...cluster.stopped.pool.values()].some(({ until }) => until !== undefined) ||
    [...surplus.values()].some(({ waits }) => waits.length > 0) ||
    candidates.some(({ blockers }) => blockers.some(({ until }) => until !== undefined));
  return {
    // It was planned apart from the round, so the two may count on the same room.
    commands: undoing ? [undoing] : [...round.commands, ...launchesAhead(round)],
    rolls: outlooks.map((outlook) => ({ ...outlook, isTakingBack: outlook.id === undoing?.roll?.id })),
    drifted: cluster.pools.flatMap((pool) =>
      needsDriftRoll(cluster, pool) && !rolls.some((roll) => roll.pool === pool.name) ? pool.name : [],
    ),
    surplus: [...surplus.values()],
    churn: planChurn(round, new Set(surplus.keys())),
    pools: cluster.pools,
    cost: cluster.cost(),
    kept,
    waitsOnTime,
    coverage,
    demand: [...cluster.demand.values()].slice(0, MOST_POOLS),
    target: search.target?.() ?? NO_TARGET,
  };
}
