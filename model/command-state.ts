import type { Baselines } from './baseline.js';
import type { Command, LaunchOption, Outcome, RunningCommand } from './command.js';
import { type CommandEvent, type PlannedMove, timeOf } from './events.js';
import type { Refusal } from './refusal.js';
import type { Milestone, Step } from './steps.js';

/** A move, with how far it has come. */
export interface TrackedMove extends PlannedMove {
  /** When its operator was first cued to move it. */
  readonly cuedAt?: number;
  /** When its owner was left to replace it. */
  readonly releasedAt?: number;
  readonly gone?: 'evicted' | 'left';
  /** The uid of its successor, once that has a node. */
  readonly successor?: string;
  readonly ready?: boolean;
}

export interface TrackedCommand extends RunningCommand {
  readonly moves: readonly TrackedMove[];
}

/** Unix milliseconds. */
export interface StepTime {
  readonly step: Step;
  readonly startedAt: number;
  readonly endedAt?: number;
}

/** A machine that may exist. It is listed before it is asked for, so that the undo knows of it whatever happens. */
export interface Launched {
  readonly name: string;
  readonly option: LaunchOption;
  readonly node?: string;
}

export interface Eviction {
  readonly pod: string;
  readonly uid: string;
  readonly from: string;
  /** Where room was reserved for its successor. */
  readonly to: string;
  readonly interrupts: boolean;
  /** As in `Refusal.workload`. */
  readonly workload?: string;
  /** Where its successor really runs. */
  readonly landedOn?: string;
}

/** All that is known of a command. Only `apply` makes one. */
export interface CommandState {
  /** As admitted: its `savings` is the prediction. */
  readonly admitted: Command;
  /** As it stands: its moves and replacements follow what happens. */
  readonly command: TrackedCommand;
  readonly requestedBy?: string;
  readonly approvedBy?: string;
  readonly startedAt: number;
  /** Of the latest event. */
  readonly at: number;
  readonly steps: readonly StepTime[];
  /** Milliseconds, over all the pauses that are over. */
  readonly pausedFor: number;
  readonly launches: readonly Launched[];
  readonly baselines: Baselines;
  readonly gracePeriod: number;
  readonly evictions: readonly Eviction[];
  /** By the uid of the pod that was moved. A successor that starts first lands before the eviction. */
  readonly landings: readonly (readonly [uid: string, node: string])[];
  readonly deleted: readonly string[];
  /** An hour. */
  readonly costElsewhere: number;
  /** An hour: what commitments take off the saving. */
  readonly forgone: number;
  readonly refusals: readonly Refusal[];
  readonly outcome?: Outcome;
}

export function admit({ id, command, requestedBy, at }: CommandEvent<'CommandAdmitted'>): CommandState {
  const startedAt = timeOf({ at });
  const nothingYet = { steps: [], launches: [], evictions: [], landings: [], deleted: [], refusals: [], baselines: {} };
  const zero = { pausedFor: 0, gracePeriod: 0, costElsewhere: 0, forgone: 0 };
  return {
    admitted: command,
    command: { ...command, id, joined: {} },
    requestedBy,
    startedAt,
    at: startedAt,
    ...nothingYet,
    ...zero,
  };
}

export function apply(state: CommandState, event: CommandEvent): CommandState {
  return { ...state, ...changeBy(state, event), command: commandAfter(state.command, event), at: timeOf(event) };
}

export function fold([first, ...rest]: readonly CommandEvent[]): CommandState {
  if (first?.type !== 'CommandAdmitted') throw new Error("a command's events begin with CommandAdmitted");
  return rest.reduce(apply, admit(first));
}

function changeBy(state: CommandState, event: CommandEvent): Partial<CommandState> {
  const endStep = (): StepTime[] => state.steps.map((each) => ({ ...each, endedAt: each.endedAt ?? timeOf(event) }));
  switch (event.type) {
    case 'CommandApproved':
      return { approvedBy: event.by };
    case 'StepStarted':
      return { steps: [...endStep(), { step: event.step, startedAt: timeOf(event) }] };
    case 'CommandResumed':
      return { pausedFor: state.pausedFor + event.after };
    case 'LaunchRequested':
      return { launches: [...state.launches, { name: event.launch, option: event.option }] };
    case 'ReplacementLaunched': {
      const others = state.launches.filter(({ name }) => name !== event.launch);
      return { launches: [...others, { name: event.launch, option: event.option, node: event.node }] };
    }
    case 'ReplacementKept':
      return {
        launches: state.launches.map((each) => (each.name === event.launch ? { ...each, node: event.node } : each)),
      };
    case 'ReplacementRemoved':
      return { launches: state.launches.filter(({ name }) => name !== event.launch) };
    case 'WorkloadsCounted':
      return {
        baselines: { ...event.baselines, ...state.baselines },
        gracePeriod: Math.max(state.gracePeriod, event.gracePeriod),
      };
    case 'PodEvicted': {
      const { pod, uid, node: from, to, interrupts } = event;
      return { evictions: [...state.evictions, { pod, uid, from, to, interrupts }] };
    }
    case 'SuccessorBound':
      return { landings: [...state.landings, [event.replacesUid, event.node]] };
    case 'NodeDeleted':
      return { deleted: [...state.deleted, event.node] };
    case 'SavingReduced':
      return { costElsewhere: event.by };
    case 'CommitmentsCounted':
      return { forgone: event.forgone };
    case 'CommandRefused':
      return { refusals: [...state.refusals, ...event.refusals] };
    case 'CommandEnded':
      return { steps: endStep(), outcome: event.outcome };
    default:
      return {};
  }
}

/** The part of the fold that an activity also keeps up, for the events that it notes itself. */
export function commandAfter<T extends TrackedCommand>(command: T, event: CommandEvent): T {
  const moved = (uid: string, change: (move: TrackedMove) => Partial<TrackedMove>): T => ({
    ...command,
    moves: command.moves.map((move) => (move.uid === uid ? { ...move, ...change(move) } : move)),
  });
  switch (event.type) {
    case 'MovesRevised':
      return { ...command, moves: revised(command.moves, event), awaits: event.awaits ?? command.awaits };
    case 'ReplacementLaunched': {
      const replacements = command.replacements.map((each) =>
        each.name === event.replacement ? { ...each, ...event.option } : each,
      );
      return { ...command, replacements, joined: { ...command.joined, [event.replacement]: event.node } };
    }
    case 'OperatorCued':
      return moved(event.uid, () => ({ cuedAt: timeOf(event) }));
    case 'PodDetached':
      return moved(event.uid, () => ({ releasedAt: timeOf(event) }));
    case 'PodEvicted':
      return {
        ...moved(event.uid, ({ releasedAt = timeOf(event) }) => ({ releasedAt, gone: 'evicted' })),
        hasEvicted: true,
      };
    case 'PodLeft':
      return moved(event.uid, ({ releasedAt = timeOf(event) }) => ({ releasedAt, gone: 'left' }));
    case 'SuccessorBound':
      return moved(event.replacesUid, () => ({ successor: event.uid }));
    case 'SuccessorReady':
      return moved(event.replacesUid, () => ({ ready: true }));
    default:
      return command;
  }
}

function revised(moves: readonly TrackedMove[], { changed, dropped }: CommandEvent<'MovesRevised'>): TrackedMove[] {
  const byUid = new Map(moves.map((move) => [move.uid, move]));
  for (const uid of dropped) byUid.delete(uid);
  for (const move of changed) {
    // A pod that the fit still lists needs room, so its move is not over.
    const { cuedAt, releasedAt, gone, successor } = byUid.get(move.uid) ?? {};
    byUid.set(move.uid, { ...move, cuedAt, releasedAt, gone, successor });
  }
  return [...byUid.values()];
}

export function hasReached({ steps }: CommandState, step: Milestone): boolean {
  return steps.some((each) => each.step === step);
}

export function evictionsOf({ evictions, landings, command, baselines }: CommandState): Eviction[] {
  const titles = new Map(command.moves.map(({ uid, workload = '' }) => [uid, baselines[workload]?.title]));
  const landed = new Map(landings);
  return evictions.map((eviction) => ({
    ...eviction,
    landedOn: landed.get(eviction.uid),
    workload: titles.get(eviction.uid),
  }));
}

function hasDoneItsWork({ admitted, refusals }: CommandState, nodes: { deleted: number; launched: number }): boolean {
  const { method, sources } = admitted;
  if (method === 'part') return refusals.length === 0;
  if (method === 'ahead') return nodes.launched > 0 && refusals.length === 0;
  return sources.length > 0 && nodes.deleted === sources.length;
}

/** What the command has come to, if it ends now. */
export function outcomeOf(state: CommandState): Outcome {
  const { sources } = state.admitted;
  const deleted = sources.filter(({ name }) => state.deleted.includes(name));
  const inOrder = state.launches.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const launched = inOrder.flatMap(({ option, node }) => (node === undefined ? [] : { ...option, node }));
  const isComplete = hasDoneItsWork(state, { deleted: deleted.length, launched: launched.length });
  const cost = (machines: readonly { price: number }[]): number => machines.reduce((sum, { price }) => sum + price, 0);
  return {
    result: isComplete ? 'completed' : deleted.length > 0 ? 'partial' : 'undone',
    // A cancellation that came too late changed nothing.
    refusals: isComplete ? state.refusals.filter(({ code }) => code !== 'Cancelled') : state.refusals,
    deleted: deleted.map(({ name }) => name),
    launched,
    evictions: state.evictions.length,
    savings: Math.round((cost(deleted) - cost(launched) - state.costElsewhere - state.forgone) * 1e6) / 1e6,
  };
}
