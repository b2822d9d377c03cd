import type { Command } from '../../../model/command.js';
import type { PlannedCommand } from '../../../model/plan.js';
import type { Cluster } from '../../cluster/cluster.js';
import { isOption } from '../../cluster/launchable.js';
import type { Proposal } from '../../round/proposal.js';
import type { Search } from './search.js';

/** Undefined for a command that is no consolidation, or whose nodes this cluster has not. */
function proposalOf(cluster: Cluster, { reason, sources: nodes, replacements, moves }: Command): Proposal | undefined {
  if (reason !== 'Empty' && reason !== 'Underutilized') return undefined;
  const sources = nodes.flatMap(({ name }) => cluster.candidate(name) ?? []);
  const launches = replacements.flatMap((replacement) => {
    const pool = cluster.pools.find(({ name }) => name === replacement.pool);
    return (pool && cluster.launchables(pool).find((each) => isOption(each, replacement))) ?? [];
  });
  if (sources.length < nodes.length || launches.length < replacements.length) return undefined;
  const destinations = new Map(moves.map(({ uid, to }) => [uid, to]));
  const wishes = sources
    .flatMap(({ pods }) => pods)
    .flatMap((pod) => {
      const to = destinations.get(pod.uid) ?? '';
      const index = replacements.findIndex(({ name }) => name === to);
      const wish = index >= 0 ? index : cluster.layout.hosts.get(to);
      return wish === undefined ? [] : [[pod, wish] as const];
    });
  return { sources, launches, wishes: new Map(wishes) };
}

/** Proposes another plan's consolidations, round by round, and leaves what comes after them to `search`. */
export function replaying(commands: readonly PlannedCommand[], search: Search): Search {
  let number = 0;
  return {
    fill(round) {
      number++;
      for (const command of commands) {
        const proposal = command.round === number ? proposalOf(round.cluster, command) : undefined;
        if (proposal) round.attempt(proposal);
      }
      if (round.commands.length === 0) search.fill(round);
    },
    surplus: (round) => search.surplus(round),
    coverage: () => search.coverage(),
  };
}
