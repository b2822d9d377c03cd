import { closing, EXPIRE, REOPEN } from '../../../kube/closing.js';
import type { NodeEdit } from '../../../kube/nodes.js';
import { type Churn, isClosed, type Standing } from '../../../model/churn.js';
import { SECOND } from '../../../model/duration.js';
import { isPlaceholder, OWN_DELETION_COST, OWN_PREFIX } from '../../../model/marks.js';
import type { NodeRef } from '../../../model/node.js';
import { belongsToNode, isTerminating } from '../../../model/pod.js';
import { POD_DELETION_COST } from '../../../model/well-known.js';
import { neededNodes } from '../../../planner/churn/closing.js';
import { MAX_COST_WRITES } from '../../../planner/churn/deletion-cost.js';
import { guideFor } from '../../../planner/churn/guide.js';
import { leadsFor } from '../../../planner/churn/lead.js';
import { roomWithoutPlaceholders } from './scheduler.js';
import { fits, type Replica, type World } from './world.js';

export const MECHANISMS = ['costs', 'leads', 'closing'] as const;
export type Mechanism = (typeof MECHANISMS)[number];

/** Carries out what the planner wants of the cluster's churn, as the worker and its webhook do. */
export class Churner {
  private order: readonly Standing[] = [];

  constructor(
    private readonly world: World,
    private readonly mechanisms: readonly Mechanism[],
  ) {
    const reopen = world.clock.debounced(SECOND / 4, () => this.reopen());
    world.watchers.push((replica) => {
      if (replica && !replica.machine && !isTerminating(replica.pod)) this.lead(replica);
      if (world.pending.size > 0) reopen();
    });
  }

  /** `passes` is how many of the worker's passes this one stands for. */
  apply({ order, costs, close, reopen, expire }: Churn, passes: number): void {
    const { world, mechanisms } = this;
    if (mechanisms.includes('leads')) this.order = order;
    for (const { pod, cost } of mechanisms.includes('costs') ? costs.slice(0, passes * MAX_COST_WRITES) : []) {
      const replica = world.replicas.get(pod.uid)!;
      const value = cost === undefined ? null : String(cost);
      const change = { [POD_DELETION_COST]: value, [OWN_DELETION_COST]: value };
      replica.pod = { ...replica.pod, annotations: merged(replica.pod.annotations, change) };
    }
    if (!mechanisms.includes('closing')) return;
    this.edit(close, closing(OWN_PREFIX, world.clock.now));
    this.edit(reopen, REOPEN);
    this.edit(expire, EXPIRE);
  }

  /** A guide to the whole cluster for each pod would take too long, and only these nodes bear on it. */
  private lead(replica: Replica): void {
    const { pod, siblings = [] } = replica;
    if (this.order.length === 0 || isPlaceholder(pod) || belongsToNode(pod)) return;
    const near = new Set([...siblings].flatMap(({ machine }) => machine ?? []));
    for (const machine of this.world.machines.values())
      if (fits(pod, roomWithoutPlaceholders(machine))) near.add(machine);
    const nodes = [...near].map(({ node }) => node);
    const pods = [...near].flatMap((machine) => [...machine.pods].map((each) => each.pod));
    replica.leads = leadsFor(pod, guideFor({ nodes, pods }, this.order));
  }

  private reopen(): void {
    const { machines, pending } = this.world;
    const closed = [...machines.values()].map(({ node }) => node).filter(isClosed);
    const waiting = [...pending].map(({ pod }) => pod);
    const needed = neededNodes(closed, waiting, ({ name }) => [...machines.get(name)!.pods].map(({ pod }) => pod));
    this.edit(needed, REOPEN);
  }

  private edit(nodes: readonly NodeRef[], { addTaints = [], removeTaints, annotations = {} }: NodeEdit): void {
    for (const { name } of nodes) {
      const machine = this.world.machines.get(name)!;
      this.world.edit(machine, {
        taints: [...machine.node.taints.filter((taint) => !removeTaints?.(taint)), ...addTaints],
        annotations: merged(machine.node.annotations, annotations),
      });
    }
  }
}

/** Null removes a key. */
export function merged(...maps: Readonly<Record<string, string | null>>[]): Record<string, string> {
  const entries = Object.entries<string | null>(Object.assign({}, ...maps));
  return Object.fromEntries(entries.flatMap(([key, value]) => (value === null ? [] : [[key, value]])));
}
