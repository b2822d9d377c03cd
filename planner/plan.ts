import type { Plan } from '../model/plan.js';
import { Cluster } from './cluster/cluster.js';
import type { PlanInput, PlanOptions } from './cluster/input.js';
import { rankBlockers } from './report/blockers.js';
import { commitmentUse, unusedFees } from './report/commitments.js';
import { keptNodes } from './report/kept.js';
import { estimatedNodes, notesOn } from './report/notes.js';
import { playRounds } from './rounds.js';
import { costFloor } from './search/floor.js';
import { searchName } from './search/searches.js';

export function plan(input: PlanInput, options: PlanOptions = {}): Plan {
  const start = new Cluster({ ...input, shadow: true });
  const before = start.cost();
  const unused = unusedFees(start);
  const estimated = start.prices.estimated || estimatedNodes(start).length > 0;
  const floor = costFloor(start, { ignoreBlockers: false });
  const floorUnblocked = costFloor(start, { ignoreBlockers: true });
  const { cluster, commands, search, ...leftovers } = playRounds(start, options);
  const kept = keptNodes(cluster, leftovers);
  return {
    cost: { before, after: cluster.cost(), floor, floorUnblocked, estimated },
    pricing: input.pricing,
    ...(cluster.bill.hasCommitments && { commitments: commitmentUse(cluster, unused) }),
    commands,
    kept: kept.map(({ entry }) => entry),
    blockers: rankBlockers(cluster, kept),
    search: { name: searchName(cluster, options), ...search.coverage() },
    notes: notesOn(cluster),
  };
}
