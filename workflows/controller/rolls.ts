import type { Command, Outcome } from '../../model/command.js';
import { formatDuration, formatTime, HOUR } from '../../model/duration.js';
import type { Memory } from '../../model/memory.js';
import { reasonFor } from '../../model/reasons.js';
import type { Refusal } from '../../model/refusal.js';
import {
  hasEnded,
  progressOf,
  type Roll,
  type RollDecision,
  type RollEntry,
  type RollOrder,
  type RollOutlook,
  type RollTerms,
  titleOf,
} from '../../model/roll.js';

// The part of the controller's fold that is about rolls. It keeps each pool's latest.

const MOST_EVENTS = 60;
const MOST_REFUSALS = 5;
const MOST_LAUNCHED = 100;
/** A replacement that drifts later than this has met a new change, and not the old one again. */
const NEW_DRIFT_AFTER = HOUR;

function changed(memory: Memory, id: string | undefined, change: (roll: Roll) => Partial<Roll> | undefined): Memory {
  const roll = memory.rolls?.find((each) => each.id === id);
  const fields = roll && change(roll);
  if (!roll || !fields) return memory;
  const next = { ...roll, revision: roll.revision + 1, ...fields };
  return { ...memory, rolls: memory.rolls?.map((each) => (each === roll ? next : each)) };
}

function noted(
  { events }: Pick<Roll, 'events'>,
  type: RollEntry['type'],
  message: string,
  now: number,
): Pick<Roll, 'events'> {
  const all = [...events, { type, at: formatTime(now), message }];
  return { events: all.filter((_, index) => index === 0 || index > all.length - MOST_EVENTS) };
}

export function afterRollStarted(memory: Memory, terms: RollTerms, now: number): Memory {
  const { rolls = [] } = memory;
  if (rolls.some((roll) => roll.pool === terms.pool && !hasEnded(roll))) return memory;
  const cause = terms.requestedBy === undefined ? 'for drift' : `asked by ${terms.requestedBy}`;
  const counts = { revision: 0, replaced: 0, passed: 0, running: 0, takeBacks: 0 };
  const first = noted({ events: [] }, 'RollStarted', `${cause}, with a soak of ${formatDuration(terms.soak)}`, now);
  const roll: Roll = { ...terms, ...counts, ...first, state: 'rolling', startedAt: now, refusals: [] };
  return { ...memory, rolls: [...rolls.filter(({ pool }) => pool !== terms.pool), roll] };
}

export function afterOutlooks(memory: Memory, outlooks: readonly RollOutlook[]): Memory {
  const take = (before: Memory, outlook: RollOutlook): Memory =>
    changed(before, outlook.id, ({ revision, state }) =>
      state === 'cancelled' ? { revision, holdsDrift: outlook.left > 0 } : { revision, outlook },
    );
  return outlooks.reduce(take, memory);
}

function stopped(roll: Roll, all: readonly Refusal[], now: number): Partial<Roll> {
  const refusals = all.slice(0, MOST_REFUSALS).map((each) => ({ ...each, message: each.message.slice(0, 500) }));
  const where = roll.stage ? `at ${titleOf(roll.stage)}` : roll.replaced > 0 ? 'between stages' : 'at its start';
  const message = `${where}: ${refusals.map((each) => each.message).join('; ')}`;
  return { state: 'stopped', refusals, takeBacks: 0, ...noted(roll, 'RollStopped', message, now) };
}

function decided(roll: Roll, decision: RollDecision, now: number): Partial<Roll> | undefined {
  const { stage, passed, soak } = roll;
  switch (decision.type) {
    case 'StageStarted': {
      const { zone, size, excused } = decision;
      const next = { stage: passed + 1, zone, size, excused, soak, replaced: 0, launched: [] };
      return { stage: next, lastZone: zone, ...noted(roll, decision.type, `${titleOf(next)}, of up to ${size}`, now) };
    }
    case 'StagePassed':
      if (!stage?.replaced) return { stage: undefined };
      return {
        stage: undefined,
        // A canary whose pods found room elsewhere has tried no new node, so another follows.
        passed: passed === 0 && stage.launched.length === 0 ? 0 : passed + 1,
        excused: stage.excused,
        ...noted(roll, decision.type, `${titleOf(stage)} replaced ${stage.replaced}`, now),
      };
    case 'RollStopped':
      return stopped(roll, decision.refusals, now);
    case 'RollCompleted':
      return { state: 'completed', ...noted(roll, decision.type, progressOf({ ...roll, state: 'completed' }), now) };
  }
}

/** A decision counts only for the revision that it was made from. */
export function afterDecision(
  memory: Memory,
  { id, revision, decision }: { id: string; revision: number; decision: RollDecision },
  now: number,
): Memory {
  return changed(memory, id, (roll) => (roll.revision === revision ? decided(roll, decision, now) : undefined));
}

export function afterOrder(memory: Memory, id: string, { type, by }: RollOrder, now: number): Memory {
  const resumed = memory.rolls?.find((roll) => roll.id === id && roll.state === 'stopped' && type === 'RollResumed');
  const renewed = memory.renewed?.filter(({ pool }) => pool !== resumed?.pool);
  return changed({ ...memory, renewed }, id, (roll) => {
    const note = noted(roll, type, `by ${by}`, now);
    if (hasEnded(roll)) return undefined;
    if (type === 'RollCancelled') return { state: 'cancelled', holdsDrift: true, ...note };
    if (type === 'RollPaused') return roll.state === 'rolling' ? { state: 'paused', ...note } : undefined;
    if (roll.state === 'paused') return { state: 'rolling', ...note };
    // Whatever was mended, the nodes from here on are new again, so they begin with a canary.
    return roll.state === 'stopped'
      ? { state: 'rolling', stage: undefined, passed: 0, excused: undefined, refusals: [], ...note }
      : undefined;
  });
}

export function afterRollCommandAdmitted(memory: Memory, { roll: part }: Command): Memory {
  return changed(memory, part?.id, ({ running, takeBacks }) => ({
    running: running + 1,
    takeBacks: takeBacks + Number(part?.isTakeBack === true),
  }));
}

/** A workload that admission refuses is waited for, like any node that may not go. */
function stopsRoll(refusal: Refusal): boolean {
  const isAdmission = refusal.code === 'SuccessorRefused' || refusal.code === 'EvictionRefused';
  return reasonFor(refusal).counts === 'failure' && !isAdmission;
}

export function afterRollCommandEnded(memory: Memory, { roll: part }: Command, outcome: Outcome, now: number): Memory {
  return changed(memory, part?.id, (roll) => {
    const { stage, state } = roll;
    const running = roll.running - 1;
    if (part?.isTakeBack) return { running };
    const { length } = outcome.deleted;
    const launched = [...(stage?.launched ?? []), ...outcome.launched.map(({ node }) => node)].slice(-MOST_LAUNCHED);
    const faults = state === 'rolling' || state === 'paused' ? outcome.refusals.filter(stopsRoll) : [];
    return {
      running,
      replaced: roll.replaced + length,
      stage: stage && { ...stage, replaced: stage.replaced + length, launched },
      ...(faults.length > 0 && stopped(roll, faults, now)),
    };
  });
}

export function renewedAfter({ renewed }: Memory, command: Command, outcome: Outcome, now: number): Memory['renewed'] {
  const pool = command.sources[0]?.pool;
  if (command.reason !== 'Drifted' || pool === undefined) return renewed;
  return [...(renewed ?? []), ...outcome.launched.map(({ node }) => ({ node, pool, at: now }))].slice(-MOST_LAUNCHED);
}

/** A roll's own count for as long as it lasts, since its canary has not tried what would replace them. */
export function latelyRenewed({ renewed = [], rolls = [] }: Memory, now: number): string[] {
  return renewed.flatMap(({ node, pool, at }) => {
    const isOfRoll = rolls.some((roll) => roll.pool === pool && !hasEnded(roll) && at >= roll.startedAt);
    return isOfRoll || now - at < NEW_DRIFT_AFTER ? node : [];
  });
}

/** The running commands of rolls that have stopped or been cancelled. */
export function unwantedCommands({ running, rolls }: Memory): string[] {
  return running.flatMap(({ command: { id, roll: part } }) => {
    const state = part && rolls?.find((roll) => roll.id === part.id)?.state;
    return state === 'cancelled' || (state === 'stopped' && !part?.isTakeBack) ? id : [];
  });
}
