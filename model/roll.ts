import type { Member } from './pool.js';
import type { Refusal } from './refusal.js';

// A roll replaces a pool's nodes in stages. All of this is plain JSON, and times are Unix milliseconds.

export function isRollId(id: string): boolean {
  return /^roll-[0-9a-f]{12}$/.test(id);
}

/** Which nodes a roll replaces. */
export interface RollScope {
  readonly id: string;
  readonly pool: string;
  /** When the pool's newest node was created, by the API server's clock. Unset: the roll replaces drifted nodes. */
  readonly upTo?: number;
}

export function isOld({ upTo }: RollScope, { node, drift }: Member): boolean {
  return upTo === undefined ? drift !== undefined : node.createdAt <= upTo;
}

export interface RollTerms extends RollScope {
  readonly soak: number;
  /** Unset for a roll that drift began. */
  readonly requestedBy?: string;
}

/** What the health gate judges, and for how long. */
export interface Gate {
  readonly stage: number;
  readonly soak: number;
  /** Workloads that were unwell as the stage began, which say nothing of the new nodes. */
  readonly excused: readonly string[];
}

/** What a command does for a roll. */
export interface RollPart extends RollScope {
  /** Set for the canary, whose old node stays until this gate has passed. */
  readonly gate?: Gate;
  /** It moves pods off a new node, and back to the old ones. */
  readonly isTakeBack?: boolean;
}

export interface Stage extends Gate {
  readonly zone: string;
  /** How many nodes it may replace, and how many it has. */
  readonly size: number;
  readonly replaced: number;
  readonly launched: readonly string[];
}

/** What a plan says of a roll, as of one of its revisions. */
export interface RollOutlook {
  readonly id: string;
  readonly revision: number;
  /** Old nodes. */
  readonly left: number;
  /** The zones in which an old node could go. */
  readonly zones: readonly string[];
  /** Why old nodes stay for now; each names one. */
  readonly waits: readonly Refusal[];
  /** Why it must stop before it replaces another node. */
  readonly faults?: readonly Refusal[];
  readonly isTakingBack: boolean;
}

/** What a roll's workflow decides. */
export type RollDecision =
  | ({ readonly type: 'StageStarted' } & Pick<Stage, 'zone' | 'size' | 'excused'>)
  | { readonly type: 'StagePassed' }
  | { readonly type: 'RollStopped'; readonly refusals: readonly Refusal[] }
  | { readonly type: 'RollCompleted' };

/** What a person says. */
export interface RollOrder {
  readonly type: 'RollPaused' | 'RollResumed' | 'RollCancelled';
  readonly by: string;
}

/** A line of a roll's timeline. `at` is RFC 3339. */
export interface RollEntry {
  readonly type: 'RollStarted' | RollDecision['type'] | RollOrder['type'];
  readonly at: string;
  readonly message: string;
}

/** The fold of a roll's events. The controller keeps it, so it outlasts the roll's workflow and any upgrade. */
export interface Roll extends RollTerms {
  readonly state: 'rolling' | 'paused' | 'stopped' | 'completed' | 'cancelled';
  /** Counts its changes, so that a plan or a decision that was made for an earlier state is known. */
  readonly revision: number;
  readonly startedAt: number;
  readonly replaced: number;
  /** Stages that have passed. The first is the canary. */
  readonly passed: number;
  /** What the last stage that passed had excused. Unset at the start, and when a person goes on after a stop. */
  readonly excused?: readonly string[];
  /** The one under way. After a stop, the one that failed. */
  readonly stage?: Stage;
  readonly lastZone?: string;
  /** Its running commands. */
  readonly running: number;
  /** Why it has stopped. */
  readonly refusals: readonly Refusal[];
  /** How many commands have tried to take the failed stage back. */
  readonly takeBacks: number;
  /** It was cancelled while the pool had drifted, and that drift has not yet ended. */
  readonly holdsDrift?: boolean;
  readonly outlook?: RollOutlook;
  readonly events: readonly RollEntry[];
}

export function hasEnded({ state }: Pick<Roll, 'state'>): boolean {
  return state === 'completed' || state === 'cancelled';
}

/** The outlook, if nothing has happened since it was made. */
export function freshOutlook({ outlook, revision }: Roll): RollOutlook | undefined {
  return outlook?.revision === revision ? outlook : undefined;
}

/** Stages double from one node, up to a quarter of the pool. */
export function stageSize(passed: number, nodes: number): number {
  return Math.min(2 ** passed, Math.max(2, Math.ceil(nodes / 4)));
}

export type RollAction =
  | { readonly do: 'wait' }
  | { readonly do: 'start'; readonly zone: string; readonly size: number }
  | { readonly do: 'soak'; readonly gate: Gate }
  | { readonly do: 'stop'; readonly refusals: readonly Refusal[] }
  | { readonly do: 'pass' }
  | { readonly do: 'complete' };

/** What a roll's workflow does next. */
export function nextAction(roll: Roll): RollAction {
  const { state, running, stage, passed, replaced, lastZone } = roll;
  const outlook = freshOutlook(roll);
  if (state !== 'rolling' || running > 0 || !outlook) return { do: 'wait' };
  const { left, zones, faults = [] } = outlook;
  if (faults.length > 0) return { do: 'stop', refusals: faults };
  if (stage) {
    if (stage.replaced < stage.size && zones.includes(stage.zone)) return { do: 'wait' };
    // The canary has soaked within its command.
    return stage.replaced > 0 && passed > 0 ? { do: 'soak', gate: stage } : { do: 'pass' };
  }
  if (left === 0) return { do: 'complete' };
  const zone = zones.find((each) => each === lastZone && passed > 0) ?? zones[0];
  return zone === undefined ? { do: 'wait' } : { do: 'start', zone, size: stageSize(passed, left + replaced) };
}

export function titleOf({ stage, zone }: Pick<Stage, 'stage' | 'zone'>): string {
  return `${stage === 1 ? 'the canary' : `stage ${stage}`}${zone && ` in ${zone}`}`;
}

/** Such as "3 nodes replaced and 27 left; at stage 3 in zone-a, 1 of 4". */
export function progressOf({ replaced, outlook, stage, state }: Roll): string {
  const left = state === 'completed' || !outlook ? '' : ` and ${outlook.left} left`;
  const where = stage && !hasEnded({ state }) ? `; at ${titleOf(stage)}, ${stage.replaced} of ${stage.size}` : '';
  return `${replaced} ${replaced === 1 ? 'node' : 'nodes'} replaced${left}${where}`;
}

/** What `roll --dry-run` shows. */
export interface RollPreview {
  readonly stages: readonly {
    /** 1 for a canary. */
    readonly stage: number;
    readonly zone: string;
    readonly nodes: readonly string[];
    /** Instance types. */
    readonly launches: readonly string[];
    readonly evictions: number;
    readonly savings: number;
  }[];
  /** Why the other nodes would be waited for. */
  readonly waits: readonly Refusal[];
}

export interface RollRequest {
  readonly pool: string;
  /** Default: the config's. */
  readonly soak?: number;
  readonly requestedBy: string;
  /** Plan the stages, and start nothing. */
  readonly rehearse?: boolean;
}
