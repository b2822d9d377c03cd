import { cancellationSignal } from '@temporalio/activity';
import { formatDuration } from '../../model/duration.js';
import type { Refusal } from '../../model/refusal.js';
import type { Gate, RollScope } from '../../model/roll.js';
import { healthOf, MOST_FAULTS, unwellWorkloads } from '../../planner/roll/gate.js';
import { askHook } from '../command/hook-call.js';
import type { ActivityContext } from '../context.js';

export interface GateAnswer {
  readonly faults: readonly Refusal[];
  /** What it cannot pass for yet. */
  readonly wait?: string;
  /** Milliseconds that the hook has asked for. */
  readonly retryAfter?: number;
}

/** Neither writes to the cluster. */
export interface RollActivities {
  findUnwell(scope: RollScope, excused?: readonly string[]): Promise<string[]>;
  /** The hook is asked only once the soak is over, at `soakedAt`. */
  checkGate(scope: RollScope, gate: Gate, soakedAt: number): Promise<GateAnswer>;
}

export function rollActivities(context: ActivityContext): RollActivities {
  return {
    findUnwell: async (scope, excused) =>
      unwellWorkloads(await context.planInput(cancellationSignal()), scope, excused),
    async checkGate(scope, { stage, excused }, soakedAt) {
      const signal = cancellationSignal();
      const input = await context.planInput(signal);
      const { faults, doubt, nodes } = healthOf(input, scope, { excused, soakedAt });
      if (faults.length > 0) return { faults: faults.slice(0, MOST_FAULTS) };
      const wait = input.now < soakedAt ? 'the soak is not over' : doubt;
      const hook = input.config.hooks.afterStage;
      if (wait || !hook) return { faults, wait };

      const question = { hook: 'afterStage', roll: scope.id, pool: scope.pool, stage, nodes };
      const { decision, message, retryAfter } = await askHook(hook, question, signal);
      const says = (verb: string): string => `the afterStage hook ${verb}${message && `: ${message}`}`;
      if (decision === 'allow') return { faults };
      if (decision === 'delay' && input.now < soakedAt + hook.maxDelay)
        return { faults, wait: says('delays'), retryAfter };
      const verb = {
        delay: `delayed for more than ${formatDuration(hook.maxDelay)}`,
        refuse: 'refused',
        failed: 'failed',
      }[decision];
      return { faults: [{ code: 'RollUnhealthy', message: says(verb) }] };
    },
  };
}
