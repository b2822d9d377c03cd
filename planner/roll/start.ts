import { NO_FACTS } from '../../model/facts.js';
import type { Pool } from '../../model/pool.js';
import { type Refusal, refused, type Verdict } from '../../model/refusal.js';
import { type RollPreview, type RollScope, stageSize } from '../../model/roll.js';
import { Cluster } from '../cluster/cluster.js';
import type { PlanInput } from '../cluster/input.js';
import { whyNoOffering } from '../cluster/offerings.js';
import { roundPrice } from '../cluster/prices.js';
import { Round } from '../round/round.js';
import { byZone, oldNodes, prospectsOf, replaceSome } from './stage.js';

function whyNotRolled(cluster: Cluster, pool: Pool): Refusal | undefined {
  const { name, members } = pool;
  const { config } = cluster.input;
  if (members.length === 0) return { code: 'NodeNotFound', pool: name, message: `pool ${name} has no nodes` };
  if (cluster.launchables(pool).length === 0) {
    const why =
      pool.outage ??
      (pool.instanceTypes.length === 0
        ? `it may launch no instance type${config.provider ? ` with the ${config.provider} provider and this config` : ''}`
        : `no offering suits it: ${whyNoOffering(pool, cluster)}`);
    return { code: 'CannotLaunch', pool: name, message: `pool ${name} cannot be rolled, since ${why}` };
  }
  const other = cluster.facts.rolls?.find((roll) => roll.pool === name && roll.state !== 'cancelled');
  return other ? { code: 'Rolling', pool: name, message: `pool ${name} is in ${other.id} already` } : pool.refusal;
}

/** The stages as they would go if each passed its gate, and every brake were waited for. */
function preview(input: PlanInput, scope: RollScope): RollPreview {
  const facts = {
    ...(input.facts ?? NO_FACTS),
    rolls: [{ ...scope, state: 'rolling' as const, revision: 0, running: 0, takeBacks: 0 }],
  };
  const cluster = new Cluster({ ...input, facts });
  const pool = cluster.pools.find(({ name }) => name === scope.pool);
  const stages: RollPreview['stages'][number][] = [];
  const zonesLeft = (): ReturnType<typeof byZone> => byZone(pool ? oldNodes(cluster, scope, pool) : []);
  let passed = 0;
  for (const zone of zonesLeft().keys()) {
    for (let isDone = false; !isDone; ) {
      const commands = [];
      for (let left = stageSize(passed, pool?.members.length ?? 0); left > 0 && !isDone; ) {
        const round = new Round(cluster, { patient: true });
        const atOnce = pool && new Round(cluster).budgets.limit(pool, 'Manual');
        replaceSome(round, scope, zonesLeft().get(zone) ?? [], Math.min(left, atOnce || 1));
        round.finish();
        commands.push(...round.commands);
        left -= round.commands.flatMap(({ sources }) => sources).length;
        isDone = round.commands.length === 0;
      }
      if (commands.length === 0) break;
      stages.push({
        stage: passed + 1,
        zone,
        nodes: commands.flatMap(({ sources }) => sources.map(({ name }) => name)),
        launches: commands.flatMap(({ replacements }) => replacements.map(({ instanceType }) => instanceType)),
        evictions: commands.reduce((sum, { moves }) => sum + moves.length, 0),
        savings: roundPrice(commands.reduce((sum, { savings }) => sum + savings, 0)),
      });
      if (passed > 0 || commands.some(({ replacements }) => replacements.length > 0)) passed++;
    }
  }
  const patient = new Round(cluster, { patient: true });
  return { stages, waits: [...zonesLeft().values()].flatMap((old) => prospectsOf(patient, scope, old).waits) };
}

export type RollStart = Verdict<{ readonly upTo: number; readonly preview?: RollPreview }>;

/** Whether the pool can be rolled, and which nodes are its present ones. With `rehearse`, also the stages. */
export function planRollStart(
  input: PlanInput,
  { pool: name, rehearse }: { pool: string; rehearse?: boolean },
): RollStart {
  const cluster = new Cluster(input);
  const pool = cluster.pools.find((each) => each.name === name);
  if (!pool) {
    const message = `there is no pool ${name}; the pools are ${cluster.pools.map((each) => each.name).join(', ') || 'none'}`;
    return refused({ code: 'NotInPool', message });
  }
  const refusal = whyNotRolled(cluster, pool);
  if (refusal) return refused(refusal);
  const upTo = pool.members.reduce((latest, { node }) => Math.max(latest, node.createdAt), 0);
  return { ok: true, upTo, preview: rehearse ? preview(input, { id: 'rehearsal', pool: name, upTo }) : undefined };
}
