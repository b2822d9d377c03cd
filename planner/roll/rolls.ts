import type { Command } from '../../model/command.js';
import type { RollFacts } from '../../model/facts.js';
import { UNSETTLED } from '../../model/marks.js';
import type { Pool } from '../../model/pool.js';
import type { Refusal } from '../../model/refusal.js';
import { isOld, type RollOutlook, type RollScope } from '../../model/roll.js';
import { Cluster } from '../cluster/cluster.js';
import { driftedAgain, needsDriftRoll } from '../cluster/drift.js';
import type { PlanInput } from '../cluster/input.js';
import { Round } from '../round/round.js';
import { bestWay } from '../search/methods/rehome.js';
import { healthOf, MOST_FAULTS } from './gate.js';
import { byZone, oldNodes, prospectsOf, replaceSome } from './stage.js';

const MOST_WAITS = 20;
/** For each node that a failed stage launched. */
const MOST_TAKE_BACKS = 3;

function scopeOf({ id, pool, upTo }: RollScope): RollScope {
  return { id, pool, upTo };
}

/** What holds back the first node of the stage just now, such as a budget or the pool's hours. */
function brakesOn(round: Round, roll: RollFacts, old: ReturnType<typeof oldNodes>): Refusal[] {
  const first = old.find(({ hazards }) => hazards.length === 0);
  if (!first || roll.running > 0) return [];
  const purpose = { reason: roll.upTo === undefined ? 'Drifted' : 'Manual', method: 'roll' } as const;
  const brakes = [...round.waits(first), ...round.delays({ sources: [first], purpose })];
  return brakes.map((refusal) => ({ ...refusal, node: first.node.name }));
}

/** New nodes can go bad long after their soak, as while a stage waits for its window. So they are judged before it acts. */
function faultsOf({ input, facts }: Cluster, roll: RollFacts, pool: Pool): Refusal[] {
  const { state, stage, running, upTo } = roll;
  if (state !== 'rolling') return [];
  const drifted = upTo === undefined ? driftedAgain(pool, facts.renewed) : [];
  // A running command watches its own nodes and pods, and gives them time to start.
  if (!stage || running > 0) return drifted;
  const unsettled = pool.members.flatMap(({ node }) => (UNSETTLED in node.labels ? node.name : []));
  const { faults } = healthOf(input, roll, { excused: stage.excused, soakedAt: input.now });
  return [...drifted, ...faults.filter(({ node = '' }) => !unsettled.includes(node))];
}

/** Adds the commands of the roll's open stage to the round, and says how the roll stands. */
export function planRoll(round: Round, roll: RollFacts): RollOutlook {
  const { cluster } = round;
  const { id, revision, state, stage } = roll;
  const outlook = { id, revision, left: 0, zones: [], waits: [], isTakingBack: false };
  const pool = cluster.pools.find(({ name }) => name === roll.pool);
  if (state === 'cancelled') return { ...outlook, left: Number(pool !== undefined && needsDriftRoll(cluster, pool)) };
  if (!pool) {
    // It must not pass for a pool with no old node.
    const gone: Refusal = { code: 'NotInPool', pool: roll.pool, message: `there is no pool ${roll.pool}` };
    return { ...outlook, left: 1, waits: [gone] };
  }

  const scope = scopeOf(roll);
  const zones = byZone(oldNodes(cluster, scope, pool));
  const patient = new Round(cluster, { patient: true, after: round });
  const prospects = [...zones].map(([zone, old]) => ({ zone, ...prospectsOf(patient, scope, old) }));
  const inStage = state === 'rolling' && stage ? (zones.get(stage.zone) ?? []) : [];
  const brakes = brakesOn(round, roll, inStage);
  const faults = faultsOf(cluster, roll, pool).slice(0, MOST_FAULTS);
  if (stage && inStage.length > 0 && faults.length === 0) {
    const underWay = cluster.facts.running.flatMap(({ roll: part, sources }) => (part?.id === id ? sources : []));
    const { soak, excused } = stage;
    const part = stage.stage === 1 ? { ...scope, gate: { stage: 1, soak, excused } } : scope;
    replaceSome(round, part, inStage, stage.size - stage.replaced - underWay.length);
  }
  return {
    ...outlook,
    faults,
    left: pool.members.filter((member) => isOld(scope, member) && !member.leaving).length,
    zones: prospects.flatMap(({ zone, canGo }) => (canGo ? zone : [])),
    waits: [...brakes, ...prospects.flatMap(({ waits }) => waits)].slice(0, MOST_WAITS),
  };
}

/**
 * The command that takes a node of a failed stage away again, if its pods fit on the old nodes. The failure has just
 * begun back-offs, so it is planned as if a person had asked for it.
 */
export function takeBack(input: PlanInput, roll: RollFacts): Command | undefined {
  const { launched = [] } = roll.stage ?? {};
  const isDue = roll.state === 'stopped' && roll.running === 0 && roll.takeBacks < MOST_TAKE_BACKS * launched.length;
  if (!isDue || !input.snapshot.nodes.some(({ name }) => launched.includes(name))) return undefined;
  const round = new Round(new Cluster({ ...input, manual: true }));
  const purpose = { reason: 'Manual', method: 'roll', roll: { ...scopeOf(roll), isTakeBack: true } } as const;
  for (const source of launched.flatMap((name) => round.cluster.candidate(name) ?? [])) {
    const way = bestWay(round, { sources: [source], purpose, maxLaunches: 0 });
    const verdict = way && round.attempt(way);
    if (verdict?.ok) return verdict.command;
  }
  return undefined;
}
