import { addCandidate } from '../../../activities/controller/candidates.js';
import { decide } from '../../../activities/controller/decide.js';
import { namingWorkloads } from '../../../activities/controller/workloads.js';
import type { Command } from '../../../model/command.js';
import type { Config } from '../../../model/config/config.js';
import type { SoftTaintChanges } from '../../../model/controller.js';
import { type ControllerHappening, learnedAt } from '../../../model/controller-events.js';
import { MINUTE } from '../../../model/duration.js';
import type { CommandEvent } from '../../../model/events.js';
import { CANDIDATE_TAINT } from '../../../model/marks.js';
import type { Memory } from '../../../model/memory.js';
import { type LoggedMove, MOVE_LOG } from '../../../model/move-log.js';
import { Cluster } from '../../../planner/cluster/cluster.js';
import type { PlanInput } from '../../../planner/cluster/input.js';
import { isGrowing } from '../../../planner/demand/trend.js';
import { settledMoves } from '../../../planner/drainability/move-log.js';
import { planNext } from '../../../planner/next.js';
import { launchesAhead } from '../../../planner/round/ahead.js';
import { Round } from '../../../planner/round/round.js';
import { resolvePools } from '../../../providers/pools.js';
import { apply } from '../../../workflows/controller/apply.js';
import { EMPTY_MEMORY } from '../../../workflows/controller/migrations.js';
import { factsOf, stillSound } from '../../../workflows/controller/projections.js';
import type { App } from './app.js';
import { Churner, type Mechanism, merged } from './churn.js';
import type { Process } from './clock.js';
import { Disruption } from './disruption.js';
import { CATALOG } from './records.js';
import type { Tenants } from './tenants.js';
import type { World } from './world.js';

/** From a new pod to the next look at whether the pool needs a node ahead of demand. */
const LOOK_AHEAD = MINUTE;

export interface WorkerOptions {
  readonly config: Config;
  /** The time between passes. Where it is longer than the config's `interval`, a command's end starts none. */
  readonly gap: number;
  /** Whether successors are nominated for their planned nodes. */
  readonly steers: boolean;
  readonly churn: readonly Mechanism[];
}

/** The controller, with the real planner, brakes and memory. */
export class Worker {
  memory: Memory = EMPTY_MEMORY;
  moveLog: LoggedMove[] = [];
  /** The events of each command. */
  readonly logs: CommandEvent[][] = [];
  readonly churner: Churner;
  private readonly wake: () => void;

  constructor(
    readonly world: World,
    readonly tenants: Tenants,
    readonly options: WorkerOptions,
  ) {
    this.churner = new Churner(world, options.churn);
    this.wake = world.clock.debounced(0, () => this.pass());
    if (options.gap <= options.config.interval) return;
    const lookAhead = world.clock.debounced(LOOK_AHEAD, () => this.lookAhead());
    world.watchers.push((replica) => replica && !replica.machine && lookAhead());
  }

  *run(): Process {
    for (;;) {
      this.wake();
      yield this.options.gap;
    }
  }

  input(only?: App): PlanInput {
    const { config } = this.options;
    const moveLogs = [{ namespace: config.namespace, name: MOVE_LOG, moves: this.moveLog }];
    const snapshot = { ...this.tenants.snapshot(only), moveLogs };
    return { snapshot, config, catalog: CATALOG, resolvePools, now: this.world.clock.now };
  }

  record(what: ControllerHappening): void {
    const { config, gap } = this.options;
    this.memory = apply(this.memory, learnedAt(what, this.world.clock.now));
    if (what.type === 'CommandEnded' && gap <= config.interval) this.wake();
  }

  private pass(): void {
    const input = this.input();
    const { snapshot, config, now } = input;
    const settled = new Set(settledMoves(snapshot, config, now));
    this.moveLog = this.moveLog.filter(({ uid }) => !settled.has(uid));
    this.record({ type: 'PassSurveyed', survey: { brakes: config, halts: [], closed: [], swept: 0, warnings: [] } });

    const then = { memory: this.memory, at: now };
    const facts = factsOf(this.memory, now);
    const next = planNext({ ...input, facts });
    const pools = next.pools.map(({ name, members, unneededTime }) => ({ name, nodes: members.length, unneededTime }));
    const plan = decide({ ...next, pools }, { nodes: snapshot.nodes, config, facts, dryRun: false, now });
    this.record({ type: 'PassPlanned', plan: { ...next, ...plan, resumeAt: next.coverage.resumeAt } });
    for (const command of stillSound(plan.commands, then, this.memory)) this.start(namingWorkloads(snapshot)(command));
    this.stamp(plan.softTaints);
    this.churner.apply(next.churn, Math.ceil(this.options.gap / config.interval));
  }

  /** Room runs out between passes that are minutes apart, and this part of one is cheap. */
  private lookAhead(): void {
    const { now } = this.world.clock;
    if (!this.memory.demand.some((demand) => isGrowing(demand, now))) return;
    const cluster = new Cluster({ ...this.input(), facts: factsOf(this.memory, now) });
    for (const command of launchesAhead(new Round(cluster))) this.start(command);
  }

  private start(command: Command): void {
    const id = `ebb-${this.logs.length.toString(16).padStart(12, '0')}`;
    const disruption = new Disruption(this, id, command);
    this.logs.push(disruption.log);
    this.record({ type: 'CommandAdmitted', id, command });
    this.world.clock.start(disruption.run());
  }

  private stamp({ add, remove }: SoftTaintChanges): void {
    const { world } = this;
    const { addTaints = [], annotations: added } = addCandidate(this.options.config, world.clock.now);
    for (const ref of [...remove, ...add]) {
      const machine = world.machines.get(ref.name)!;
      const taints = machine.node.taints.filter(({ key }) => key !== CANDIDATE_TAINT);
      const stamp = add.includes(ref) ? added?.[CANDIDATE_TAINT] : undefined;
      world.edit(machine, {
        taints: add.includes(ref) ? [...taints, ...addTaints] : taints,
        annotations: merged(machine.node.annotations, { [CANDIDATE_TAINT]: stamp ?? null }),
      });
    }
  }
}
