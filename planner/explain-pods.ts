import type { PodsExplanation } from '../model/plan.js';
import { belongsToNode, isFinished, keyOf, type Pod } from '../model/pod.js';
import { reasonFor } from '../model/reasons.js';
import type { Refusal } from '../model/refusal.js';
import { Cluster } from './cluster/cluster.js';
import type { PlanInput, PlanOptions } from './cluster/input.js';
import { workloadName } from './drainability/owners.js';
import { blockedSavings, isLiftable, rankBlockers } from './report/blockers.js';
import { keptNodes } from './report/kept.js';
import { notesOn } from './report/notes.js';
import { playRounds } from './rounds.js';

/** A namespace, or one of its workloads by its title, such as `Deployment shop/web`. */
export interface Tenant {
  readonly namespace: string;
  readonly workload?: string;
}

/** What the plan does to a team's pods, and what the team's own terms cost. */
export function explainPods(
  input: PlanInput,
  { namespace, workload }: Tenant,
  options: PlanOptions = {},
): PodsExplanation {
  const start = new Cluster({ ...input, shadow: true });
  const notes = notesOn(start);
  const isTheirs = (pod: Pod): boolean =>
    pod.namespace === namespace && (workload === undefined || workloadName(start.owners, pod) === workload);
  const pods = input.snapshot.pods.filter((pod) => isTheirs(pod) && !isFinished(pod));
  const keys = new Set<string | undefined>(pods.map(keyOf));
  const isAboutThem = ({ pod }: Refusal): boolean => keys.has(pod);

  const { cluster, commands, ...leftovers } = playRounds(start, options);
  const planned = commands.flatMap(({ round, reason, savings, moves }) =>
    moves.filter(({ pod }) => keys.has(pod)).map((move) => ({ ...move, round, reason, savings })),
  );
  const kept = keptNodes(cluster, leftovers).filter(({ entry }) => entry.reasons.some(isAboutThem));
  const keptByThem = kept.filter(({ entry }) => entry.reasons.filter(isLiftable).every(isAboutThem));
  return {
    subject: workload ?? `Namespace ${namespace}`,
    pods: pods.filter((pod) => workload !== undefined || !belongsToNode(pod)).length,
    planned,
    reasons: kept.flatMap(({ entry }) =>
      entry.reasons
        .filter((reason) => isAboutThem(reason) && (isLiftable(reason) || reason.until !== undefined))
        .map((reason) => ({ ...reason, node: entry.node, remedy: reasonFor(reason).remedy })),
    ),
    blockers: rankBlockers(cluster, kept, isAboutThem),
    holds: blockedSavings(
      cluster,
      keptByThem.filter(({ entry }) => entry.reasons.some(isLiftable)),
    ),
    notes,
  };
}
