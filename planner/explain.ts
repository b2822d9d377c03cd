import type { Explanation } from '../model/plan.js';
import { reasonFor } from '../model/reasons.js';
import type { Refusal } from '../model/refusal.js';
import { Cluster } from './cluster/cluster.js';
import type { PlanInput, PlanOptions } from './cluster/input.js';
import { notACandidate } from './command/manual.js';
import { blockedSavings } from './report/blockers.js';
import { Reasons } from './report/kept.js';
import { notesOn } from './report/notes.js';
import { playRounds } from './rounds.js';

function withRemedies(reasons: readonly Refusal[]): Explanation['reasons'] {
  return reasons.map((reason) => ({ ...reason, remedy: reasonFor(reason).remedy }));
}

/** The plan's verdict on one node: the command that removes it, or every reason for which it stays. */
export function explain(input: PlanInput, node: string, options: PlanOptions = {}): Explanation {
  const start = new Cluster({ ...input, shadow: true });
  const about = { pricing: input.pricing, notes: notesOn(start) };
  const before = start.candidate(node);
  if (!before) {
    const host = start.layout.hosts.get(node);
    const price = (host && start.prices.ofNode(host.node)) ?? null;
    return { node, price, reasons: withRemedies([notACandidate(start, node)]), holds: 0, ...about };
  }

  const { cluster, commands, ...leftovers } = playRounds(start, options);
  const after = cluster.candidate(node);
  if (!after) {
    const command = commands.find(({ nodes }) => nodes.includes(node));
    return {
      node,
      pool: before.pool.name,
      price: cluster.prices.ofNode(before.node) ?? null,
      reasons: [],
      holds: 0,
      command,
      ...about,
    };
  }
  const kept = new Reasons(cluster, leftovers).of(after, 'explained');
  return { ...kept.entry, reasons: withRemedies(kept.entry.reasons), holds: blockedSavings(cluster, [kept]), ...about };
}
