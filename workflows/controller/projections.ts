import { summaryOf } from '../../model/account/report.js';
import type { MemoryView } from '../../model/brakes/brake.js';
import { againstManual, inForce } from '../../model/brakes/remembered.js';
import { type Command, summarize } from '../../model/command.js';
import { MINUTE } from '../../model/duration.js';
import type { Facts } from '../../model/facts.js';
import { type Memory, type Running, unexpired } from '../../model/memory.js';
import type { Refusal } from '../../model/refusal.js';
import { hasEnded } from '../../model/roll.js';
import type { ControllerStatus } from '../../model/status.js';
import { latelyRenewed } from './rolls.js';

/** A drain that takes longer is waiting for a PDB, and keeps no other command waiting. */
const BUSY_DRAIN = MINUTE;

export function runningOf({ running }: Memory, id: string): Running | undefined {
  return running.find(({ command }) => command.id === id);
}

export function runningIds({ running }: Memory): string[] {
  return running.map(({ command }) => command.id);
}

export function isEvicting({ command, step, stepSince }: Running, now: number): boolean {
  return command.moves.length > 0 && (step === 'reserve' || step === 'drain') && now - stepSince < BUSY_DRAIN;
}

/** Of a plan that was made from the memory `then`, the commands that may still start. */
export function stillSound(
  commands: readonly Command[],
  then: { readonly memory: Memory; readonly at: number },
  memory: Memory,
): Command[] {
  // A command that failed meanwhile may have opened a breaker or begun a cool-down; its end starts a new pass.
  if (memory.setbacks !== then.memory.setbacks) return [];
  // Successors land on the emptiest nodes, which are just those that a plan made meanwhile counts on.
  const busy = memory.running.filter((running) => isEvicting(running, then.at));
  const unsettled = new Set([
    ...busy.flatMap(({ command }) => command.sources.map(({ pool }) => pool)),
    ...memory.drained.flatMap(({ pool, at }) => (at > then.at ? pool : [])),
  ]);
  const revisionOf = ({ rolls }: Memory, { roll }: Command): number | undefined =>
    rolls?.find(({ id }) => id === roll?.id)?.revision;
  return commands
    .filter((command) => revisionOf(memory, command) === revisionOf(then.memory, command))
    .filter(({ moves, sources }) => moves.length === 0 || !sources.some(({ pool }) => unsettled.has(pool)));
}

export function factsOf(memory: Memory, now: number): Facts {
  const { running, past, resumeAt, demand, target, rolls = [] } = memory;
  return {
    running: running.map(({ command }) => command),
    past,
    unavailable: unexpired(past.offerings, now).map(({ key }) => key),
    realSizes: Object.fromEntries(unexpired(past.sizes, now).map((size) => [size.instanceType, size.allocatable])),
    resumeAt,
    demand,
    target,
    renewed: latelyRenewed(memory, now),
    rolls: rolls
      .filter((roll) => !hasEnded(roll) || roll.holdsDrift)
      .map(({ id, pool, upTo, state, revision, stage, running, takeBacks }) => ({
        id,
        pool,
        upTo,
        state,
        revision,
        stage,
        running,
        takeBacks,
      })),
  };
}

export function manualRefusals(memory: Memory, command: Command, now: number): Refusal[] {
  const view = viewOf(memory, now);
  return view ? againstManual(view, command) : [];
}

export function statusOf(memory: Memory, now: number): ControllerStatus {
  const { pass, running, past, recent, totals } = memory;
  const view = viewOf(memory, now);
  return {
    pass,
    running: running.map(({ command, startedAt, stepSince, requestedBy, step }) => ({
      id: command.id,
      summary: summarize(command),
      nodes: command.sources.map(({ name }) => name),
      startedAt,
      stepSince,
      requestedBy,
      step,
    })),
    rolls: memory.rolls ?? [],
    recent,
    holds: view ? inForce(view) : [],
    unavailable: unexpired(past.offerings, now).map(({ key, until }) => ({ offering: key, until })),
    realSizes: factsOf(memory, now).realSizes,
    totals,
    savings: memory.estimate && summaryOf(memory.estimate, now),
  };
}

function viewOf({ settings, past, running }: Memory, now: number): MemoryView | undefined {
  return settings && { settings, past, running: running.map(({ command }) => command), now };
}
