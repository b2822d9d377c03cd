import { openAccount } from '../../model/account/account.js';
import type { Costs } from '../../model/account/events.js';
import { apply as applyToAccount } from '../../model/account/fold.js';
import { amountOf, spend } from '../../model/brakes/rate-limit.js';
import { ANY_TYPE, offeringKey } from '../../model/catalog.js';
import { type Command, type Outcome, poolNamesOf, summarize } from '../../model/command.js';
import { abandonedOutcome, type ClosedCommand, type Survey } from '../../model/controller.js';
import type { AboutCommand, ControllerEvent } from '../../model/controller-events.js';
import { timeOf } from '../../model/events.js';
import type { Amount, Memory, Past, Running } from '../../model/memory.js';
import type { Totals } from '../../model/status.js';
import { notifying } from './notifications.js';
import {
  afterLaunchFailure,
  afterOutcome,
  afterReclaims,
  type Ending,
  MAX_ENTRIES,
  withBreakersReset,
  withRealSize,
} from './past.js';
import { isEvicting, runningOf } from './projections.js';
import {
  afterDecision,
  afterOrder,
  afterOutlooks,
  afterRollCommandAdmitted,
  afterRollCommandEnded,
  afterRollStarted,
  renewedAfter,
} from './rolls.js';

const RECENT_COMMANDS = 10;

/** The controller's memory is the fold of this over its events. */
export function apply(memory: Memory, event: ControllerEvent): Memory {
  const now = timeOf(event);
  return notifying(memory, after(memory, event, now), now);
}

function after(memory: Memory, event: ControllerEvent, now: number): Memory {
  const { pass } = memory;
  switch (event.type) {
    case 'PassSurveyed':
      return surveyed(memory, event.survey, now);
    case 'PassPlanned': {
      const { resumeAt, demand = memory.demand, target = memory.target, reclaimed = [], summary } = event.plan;
      const past = afterReclaims(memory.past, reclaimed, now);
      const { rolls = [], newRolls = [] } = event.plan;
      const rolled = newRolls.reduce(
        (before, terms) => afterRollStarted(before, terms, now),
        afterOutlooks(memory, rolls),
      );
      return {
        ...estimated(rolled, event.plan.costs, now),
        past,
        resumeAt,
        demand,
        target,
        pass: { ...pass, plan: summary },
      };
    }
    case 'PassEnded':
      return { ...memory, pass: { ...pass, number: pass.number + 1, endedAt: now, warnings: event.warnings } };
    case 'RollStarted':
      return afterRollStarted(memory, event.terms, now);
    case 'RollDecided':
      return afterDecision(memory, event, now);
    case 'RollOrdered':
      return afterOrder(memory, event.id, event.order, now);
    case 'BreakersReset':
      return { ...memory, past: withBreakersReset(memory.past) };
    case 'CommandAdmitted': {
      const { id, command, requestedBy } = event;
      const admitted = { command: { ...command, id }, startedAt: now, stepSince: now, requestedBy };
      return { ...afterRollCommandAdmitted(memory, command), running: [...memory.running, admitted] };
    }
    default:
      return told(memory, event, now);
  }
}

function estimated(memory: Memory, costs: Costs | undefined, at: number): Memory {
  if (!costs) return memory;
  const { estimate = openAccount(at, { estimate: true }) } = memory;
  return { ...memory, estimate: applyToAccount(estimate, { ...costs, type: 'CostsRead', at }) };
}

/** Only a running command is listened to. So its end, which the sweep reports as well, counts once. */
function told(memory: Memory, event: Exclude<AboutCommand, { type: 'CommandAdmitted' }>, now: number): Memory {
  const running = runningOf(memory, event.id);
  if (!running) return memory;
  const changed = (change: Partial<Running>): Memory => ({
    ...memory,
    running: memory.running.map((each) => (each === running ? { ...running, ...change } : each)),
  });
  switch (event.type) {
    case 'StepStarted':
      if (event.step === running.step) return memory;
      return { ...changed({ step: event.step, stepSince: now }), drained: drainedBy(memory, running, now) };
    case 'ReplacementLaunched': {
      const { replacement, node, option, realSize } = event;
      const command = { ...running.command, joined: { ...running.command.joined, [replacement]: node } };
      const size = realSize && { instanceType: option.instanceType, allocatable: realSize };
      return { ...changed({ command }), past: size ? withRealSize(memory.past, size, now) : memory.past };
    }
    case 'LaunchFailed': {
      const offering = offeringKey(event.shortage ? { ...event.option, instanceType: ANY_TYPE } : event.option);
      const known = running.unavailable ?? [];
      if (!event.unavailable || known.includes(offering)) return memory;
      const unavailable = [...known, offering].slice(-MAX_ENTRIES);
      return { ...changed({ unavailable }), past: afterLaunchFailure(memory.past, offering, now) };
    }
    case 'CommandEnded':
      return ended(memory, { running, outcome: event.outcome, now });
  }
}

function surveyed(memory: Memory, { brakes, halts, closed, swept }: Survey, now: number): Memory {
  const { pass, totals } = memory;
  const seen = { settings: brakes, pass: { ...pass, halts }, totals: { ...totals, swept: totals.swept + swept } };
  return closed.reduce<Memory>((before, command) => foundClosed(before, command, now), { ...memory, ...seen });
}

function foundClosed(memory: Memory, closed: ClosedCommand, now: number): Memory {
  const running = runningOf(memory, closed.id);
  if (!running) return memory;
  if (closed.outcome) return ended(memory, { running, outcome: closed.outcome, now });
  const outcome = abandonedOutcome(closed.state);
  // Where nobody knows how far it got, rate limits count all of it.
  return ended(memory, { running, outcome, now }, amountOf(running.command));
}

function ended(memory: Memory, ending: Omit<Ending, 'settings'>, used?: Amount): Memory {
  const { settings } = memory;
  const { running, outcome, now } = ending;
  const { command } = running;
  const { result, refusals } = outcome;
  const isSetback = result !== 'completed' || refusals.length > 0 || (settings?.cooldown.afterDelete ?? 0) > 0;
  const entry = { id: command.id, summary: summarize(command), endedAt: now, result, refusal: refusals[0] };
  return {
    ...afterRollCommandEnded(memory, command, outcome, now),
    running: memory.running.filter((other) => other !== running),
    past: settings ? pastAfter(memory.past, { ...ending, settings }, used) : memory.past,
    renewed: renewedAfter(memory, command, outcome, now),
    drained: drainedBy(memory, running, now),
    setbacks: memory.setbacks + Number(isSetback),
    recent: [entry, ...memory.recent].slice(0, RECENT_COMMANDS),
    totals: tally(memory.totals, command, outcome),
  };
}

function pastAfter(past: Past, ending: Ending, used?: Amount): Past {
  const { outcome, settings, now } = ending;
  const amount = used ?? { nodes: outcome.deleted.length, evictions: outcome.evictions };
  const launched = [...past.launched, ...outcome.launched.map(({ node }) => ({ node, at: now }))];
  return {
    ...afterOutcome(past, ending),
    spent: spend(past.spent, { ...amount, at: now }, settings.rateLimits),
    launched: launched.filter(({ at }) => at > now - settings.cooldown.afterAdd),
  };
}

/** As a command leaves its step. */
function drainedBy({ drained }: Memory, running: Running, now: number): Memory['drained'] {
  if (!isEvicting(running, now)) return drained;
  const pools = new Set(poolNamesOf(running.command));
  const others = drained.filter(({ pool }) => !pools.has(pool));
  return [...others, ...[...pools].map((pool) => ({ pool, at: now }))].slice(-MAX_ENTRIES);
}

function tally(totals: Totals, { reason }: Command, outcome: Outcome): Totals {
  const { result } = outcome;
  const code = outcome.refusals[0]?.code;
  const same = totals.commands.find((row) => row.reason === reason && row.result === result && row.code === code);
  return {
    ...totals,
    commands: [
      ...totals.commands.filter((row) => row !== same),
      { reason, result, code, count: (same?.count ?? 0) + 1 },
    ],
    deleted: totals.deleted + outcome.deleted.length,
    launched: totals.launched + outcome.launched.length,
    evictions: totals.evictions + outcome.evictions,
    savings: totals.savings + outcome.savings,
  };
}
