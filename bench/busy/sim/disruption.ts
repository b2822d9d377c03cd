import type { Command, Move } from '../../../model/command.js';
import { admit, apply, type CommandState, outcomeOf } from '../../../model/command-state.js';
import { MINUTE, SECOND } from '../../../model/duration.js';
import { type CommandEvent, type Happening, happened, isTold, type PlannedMove } from '../../../model/events.js';
import { HOLDS_ROOM_FOR, hardTaint, isHardTaint, LAUNCHED_BY, PLACEHOLDER } from '../../../model/marks.js';
import { isReady } from '../../../model/node.js';
import { belongsToNode, isTerminating, keyOf } from '../../../model/pod.js';
import { reasonFor } from '../../../model/reasons.js';
import type { Refusal } from '../../../model/refusal.js';
import type { Step } from '../../../model/steps.js';
import { type CommandStage, revalidate } from '../../../planner/command/revalidate.js';
import { weighEviction } from '../../../planner/drainability/move-log.js';
import { Owners } from '../../../planner/drainability/owners.js';
import { ZONES } from '../../objects.js';
import { TYPES } from '../day.js';
import type { Process } from './clock.js';
import { specOf } from './records.js';
import { emptiestZones, zoneCounts } from './scheduler.js';
import type { Worker } from './worker.js';
import { fits, type Machine, type Replica, type World } from './world.js';

/** From one eviction to the next, and between looks at what a step waits for. */
const EVICTION = SECOND / 4;
const LOOK = SECOND;
/** How long a command waits for a rollout or a scaling before its drain. */
const TURNOVER = 3 * MINUTE;

class Refused extends Error {
  constructor(readonly refusals: readonly Refusal[]) {
    super(refusals[0]?.message);
  }
}

/** One command, step by step. The real planner revalidates it, and weighs each eviction. */
export class Disruption {
  readonly log: CommandEvent[];
  private state: CommandState;
  private readonly world: World;
  private readonly sources: readonly Machine[];
  private readonly replacements: Machine[] = [];
  /** Those still to make. */
  private moves: readonly Move[];
  private entangled: readonly string[] = [];
  /** By the uid of the pod whose successor gets the room. */
  private readonly placeholders = new Map<string, Replica>();
  /** By the pod that was moved. */
  private readonly successors = new Map<Replica, Replica | undefined>();

  constructor(
    private readonly worker: Worker,
    private readonly id: string,
    command: Command,
  ) {
    this.world = worker.world;
    const admitted = happened({ type: 'CommandAdmitted', id, command }, this.world.clock.now);
    this.log = [admitted];
    this.state = admit(admitted as CommandEvent<'CommandAdmitted'>);
    this.sources = command.sources.map(({ name }) => this.world.machines.get(name)!);
    this.moves = command.moves;
  }

  *run(): Process {
    try {
      yield* this.state.command.method === 'ahead' ? this.launch() : this.remove();
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      this.note({ type: 'CommandRefused', refusals: error.refusals });
      this.undo();
    }
    this.note({ type: 'CommandEnded', outcome: outcomeOf(this.state) });
  }

  private *remove(): Process {
    this.mark();
    this.enter('sleep');
    yield this.worker.options.config.validationTTL;
    this.enter('revalidate');
    while ((yield* this.outlastingTurnover('start')).length > 0) yield* this.awaitJobs();
    yield* this.launch();
    this.enter('reserve');
    if (this.replacements.length > 0) yield* this.outlastingTurnover('launched');
    yield* this.drain();
    yield* this.delete();
  }

  private mark(): void {
    this.enter('mark');
    const mark = hardTaint(this.worker.options.config.traits.taintPrefix, this.id);
    for (const machine of this.sources) {
      this.world.edit(machine, { taints: [...machine.node.taints, mark] });
      this.note({ type: 'NodeMarked', node: machine.node.name, createdAt: machine.node.createdAt });
    }
    if (!this.state.command.awaits?.length) this.reserve();
  }

  private *awaitJobs(): Process {
    this.enter('await-jobs');
    this.release();
    const { snapshot, config } = this.worker.input();
    const [pool] = this.worker.input().resolvePools(snapshot, config);
    const { awaits = [] } = this.state.command;
    const isRunning = (): boolean =>
      this.sources.some(({ pods }) => [...pods].some(({ pod }) => awaits.includes(keyOf(pod))));
    const late = { code: 'JobsStillRunning', message: `${awaits[0]} did not finish` } as const;
    yield* this.until(() => !isRunning(), this.state.startedAt + (pool!.waitForJobs ?? 0), late);
  }

  private *launch(): Process {
    this.enter('launch');
    const launches = this.state.command.replacements.map((option) => {
      const type = TYPES.find(({ name }) => name === option.instanceType)!;
      const machine = this.world.launch(type, option.zone, { [LAUNCHED_BY]: this.id });
      const about = { launch: machine.node.name, replacement: option.name, option };
      this.replacements.push(machine);
      this.note({ type: 'LaunchRequested', ...about });
      for (const move of this.moves) if (move.to === option.name) this.reserveFor(move, machine);
      return about;
    });
    while (!this.replacements.every(({ node }) => isReady(node))) yield LOOK;
    for (const about of launches) this.note({ type: 'ReplacementLaunched', ...about, node: about.launch });
  }

  private *drain(): Process {
    const { world } = this;
    const deadline = world.clock.now + this.worker.options.config.drain.timeout;
    const late = { code: 'DrainTimeout', message: 'pods remain' } as const;
    this.enter('drain');
    while (this.moves.length > 0) {
      const count = this.moves.length;
      // A refit changes the list.
      for (const { uid } of this.moves) yield* this.move(uid);
      if (this.moves.length < count) continue;
      if (world.clock.now > deadline) throw new Refused([late]);
      yield LOOK;
    }
    this.enter('verify');
    const isOver = (): boolean =>
      this.sources.every(({ pods }) => [...pods].every(({ pod }) => belongsToNode(pod))) &&
      [...this.successors.values()].every((each) => !each || each.pod.ready || isTerminating(each.pod));
    yield* this.until(isOver, deadline, late);
  }

  /** Moves one pod, unless it has to wait. */
  private *move(uid: string): Process {
    const { world, worker } = this;
    const replica = world.replicas.get(uid);
    const app = replica && worker.tenants.appOf(replica.pod);
    if (!app || isTerminating(replica.pod)) return this.done(uid);
    const { snapshot, config, now } = worker.input(app);
    const { refusal, entry } = weighEviction(snapshot, config, replica.pod, now);
    const isRolling = snapshot.workloads.some(
      (each) => each.kind === 'Deployment' && each.updatedReplicas < each.currentReplicas,
    );
    const isDetached = app.detached.has(replica);
    const startsFirst = !isDetached && this.moves.some((each) => each.uid === uid && each.how === 'start-first');
    const isSpared = !refusal && (!replica.pod.ready || snapshot.pdbs.every((pdb) => pdb.disruptionsAllowed > 0));
    if (isRolling || !(startsFirst || isSpared)) return;
    const about = { pod: keyOf(replica.pod), uid, node: replica.pod.nodeName! };
    const evict = (to: string): void => {
      if (entry) worker.moveLog.push(entry);
      world.end(replica);
      this.note({ type: 'PodEvicted', ...about, to, interrupts: false });
      this.done(uid);
    };
    if (isDetached) {
      const successor = this.successors.get(replica);
      if (!successor || successor.pod.ready || isTerminating(successor.pod)) evict(successor?.pod.nodeName ?? '');
      return;
    }

    // Where one goes decides where its siblings fit, so they keep the planner's order.
    const isNext = (): boolean =>
      !this.entangled.includes(uid) ||
      this.moves.find((each) => app.pods.has(world.replicas.get(each.uid)!))?.uid === uid;
    if (!isNext()) return;
    if (!this.isReserved(uid) || (this.entangled.includes(uid) && !this.isAsPlanned(replica))) this.refit('draining');
    if (!isNext()) return;
    const destination = this.placeholders.get(uid)?.machine;
    this.release(uid);
    if (startsFirst) {
      app.detached.add(replica);
      this.note({ type: 'PodDetached', ...about });
    } else evict(destination?.node.name ?? '');
    const [successor] = app.reconcile();
    this.successors.set(replica, successor);
    if (successor && worker.options.steers) successor.nominated = destination;
    yield EVICTION;
    if (!successor || isTerminating(successor.pod)) return;
    const { pod } = successor;
    if (pod.nodeName === undefined)
      throw new Refused([{ code: 'PodStranded', message: `${keyOf(pod)} fits nowhere`, pod: keyOf(pod) }]);
    const replaced = { replaces: about.pod, replacesUid: uid };
    this.note({ type: 'SuccessorBound', pod: keyOf(pod), uid: pod.uid, node: pod.nodeName, ...replaced });
  }

  private *delete(): Process {
    this.enter('delete');
    for (const machine of this.sources) this.world.terminate(machine);
    while (this.sources.some(({ node }) => this.world.machines.has(node.name))) yield LOOK;
    for (const { node } of this.sources) this.note({ type: 'NodeDeleted', node: node.name });
  }

  private undo(): void {
    this.enter('undo');
    this.release();
    for (const replica of this.successors.keys()) {
      const app = this.worker.tenants.appOf(replica.pod);
      if (app?.detached.delete(replica)) app.wake();
    }
    for (const machine of this.sources) {
      this.world.edit(machine, { taints: machine.node.taints.filter((taint) => !isHardTaint(taint)) });
      this.note({ type: 'NodeReopened', node: machine.node.name });
    }
    for (const machine of this.replacements) {
      if ([...machine.pods].some(({ pod }) => !belongsToNode(pod))) continue;
      this.world.terminate(machine);
      this.note({ type: 'ReplacementRemoved', launch: machine.node.name });
    }
  }

  /** Here only a rollout, a scaling or another drain can be behind a refusal that passes. */
  private *outlastingTurnover(stage: CommandStage): Process<readonly string[]> {
    const { clock } = this.world;
    for (const giveUpAt = clock.now + TURNOVER; ; yield Math.max(LOOK, this.world.pace.startup / 2)) {
      try {
        return this.refit(stage);
      } catch (error) {
        const passes = error instanceof Refused && error.refusals.every((each) => each.pod && reasonFor(each).passes);
        if (!passes || clock.now > giveUpAt) throw error;
      }
    }
  }

  /** Judges the command again, and reserves room for what is left of it. Returns the jobs that it must wait for. */
  private refit(stage: CommandStage): readonly string[] {
    const { command } = this.state;
    const input = this.worker.input();
    // A detached pod has its successor already.
    const detached = [...this.successors.keys()].map(({ pod }) => pod).filter((pod) => !isTerminating(pod));
    const pods = input.snapshot.pods.map((pod) => (detached.includes(pod) ? { ...pod, deletedAt: input.now } : pod));
    const verdict = revalidate({ ...input, snapshot: { ...input.snapshot, pods } }, command, stage);
    if (!verdict.ok) throw new Refused(verdict.refusals);
    const { moves, awaits, entangled } = verdict;
    const owners = new Owners(input.snapshot);
    const named = (move: Move): PlannedMove => ({
      ...move,
      workload: owners.topOf(this.world.replicas.get(move.uid)!.pod)?.uid,
    });
    const changed = moves.filter(({ uid, to }) => !command.moves.some((old) => old.uid === uid && old.to === to));
    this.note({ type: 'MovesRevised', changed: moves.map(named), dropped: [], awaits });
    this.moves = [...this.moves.filter((move) => detached.some(({ uid }) => uid === move.uid)), ...moves];
    this.entangled = entangled;
    for (const uid of this.placeholders.keys())
      if (changed.some((move) => move.uid === uid) || !moves.some((move) => move.uid === uid)) this.release(uid);
    if (awaits.length === 0) this.reserve();
    return awaits;
  }

  private reserve(): void {
    const { joined } = this.state.command;
    for (const move of this.moves) this.reserveFor(move, this.world.machines.get(joined?.[move.to] ?? move.to));
  }

  private reserveFor({ uid }: Move, machine: Machine | undefined): void {
    const { world } = this;
    const replica = world.replicas.get(uid);
    if (!replica || !machine || this.successors.has(replica) || this.isReserved(uid)) return;
    if (!fits(replica.pod, machine.free)) return;
    const placeholder = world.create({
      namespace: this.worker.options.config.namespace,
      labels: { [PLACEHOLDER]: this.id, [HOLDS_ROOM_FOR]: uid },
      spec: specOf(replica.pod.spec.requests, { priority: -1000, neverPreempts: true }),
    });
    world.bind(placeholder, machine);
    this.placeholders.set(uid, placeholder);
  }

  /** Whether a steered successor's spread still allows its destination. A refit for each pod would be most of the work. */
  private isAsPlanned(replica: Replica): boolean {
    if (!this.worker.options.steers) return false;
    const counts = zoneCounts(replica, ZONES);
    const [from, to] = [replica.machine!.zone, this.placeholders.get(replica.pod.uid)!.machine!.zone];
    counts.set(from, counts.get(from)! - 1);
    return replica.pod.spec.spread.length === 0 || emptiestZones(counts).includes(to);
  }

  private isReserved(uid: string): boolean {
    return this.world.replicas.has(this.placeholders.get(uid)?.pod.uid ?? '');
  }

  /** One pod's room, or all. */
  private release(only?: string): void {
    for (const [uid, placeholder] of this.placeholders) {
      if (uid !== (only ?? uid)) continue;
      this.world.remove(placeholder);
      this.placeholders.delete(uid);
    }
  }

  private done(uid: string): void {
    this.release(uid);
    this.moves = this.moves.filter((move) => move.uid !== uid);
  }

  private *until(isMet: () => boolean, deadline: number, refusal: Refusal): Process {
    while (!isMet()) {
      if (this.world.clock.now > deadline) throw new Refused([refusal]);
      yield LOOK;
    }
  }

  private enter(step: Step): void {
    this.note({ type: 'StepStarted', step });
  }

  private note(what: Happening): void {
    const event = happened(what, this.world.clock.now);
    this.log.push(event);
    this.state = apply(this.state, event);
    if (isTold(event)) this.worker.record({ ...event, id: this.id });
  }
}
