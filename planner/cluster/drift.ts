import type { Pool } from '../../model/pool.js';
import type { Refusal } from '../../model/refusal.js';
import type { Cluster } from './cluster.js';

const FEWEST_NODES = 3;
const LEAST_SHARE = 0.25;

/** Those of these nodes, launched for drift, that have drifted themselves. Replacing them could go on for ever. */
export function driftedAgain({ members }: Pool, launched: readonly string[] = []): Refusal[] {
  return members.flatMap(({ node: { name }, drift, leaving }): Refusal[] => {
    if (drift === undefined || leaving || !launched.includes(name)) return [];
    return [{ code: 'DriftedAgain', node: name, message: `the new node ${name} has drifted too: ${drift}` }];
  });
}

/**
 * Where drift is wide, a new image or setting is the likely cause, and it must prove itself on a canary. Where it has come
 * back, the roll is what stops and asks a person.
 */
export function needsDriftRoll(cluster: Cluster, pool: Pool): boolean {
  const drifted = pool.members.filter(({ drift, leaving }) => drift !== undefined && !leaving).length;
  const isWide = drifted >= Math.max(FEWEST_NODES, LEAST_SHARE * pool.members.length);
  const isBack = driftedAgain(pool, cluster.facts.renewed).length > 0;
  return (isWide || isBack) && !pool.refusal && cluster.launchables(pool).length > 0;
}

/** Whether a roll sees to the pool's drift, or will. Without a controller there are none, and `plan` shows plain commands. */
export function isDriftRolled(cluster: Cluster, pool: Pool): boolean {
  const { rolls } = cluster.facts;
  const isRolling = rolls?.some((roll) => roll.pool === pool.name && roll.state !== 'cancelled');
  return rolls !== undefined && (isRolling || needsDriftRoll(cluster, pool));
}
