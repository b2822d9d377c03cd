import {
  CancellationScope,
  condition,
  continueAsNew,
  getExternalWorkflowHandle,
  isCancellation,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { hasEnded, nextAction, progressOf, type Roll, type RollDecision } from '../model/roll.js';
import { controllerOf } from '../model/task-queue.js';
import { literal } from './markdown.js';
import { rollDecided, rollOrdered, rollState } from './messages.js';
import { findUnwell, soak } from './roll/soak.js';

const HISTORY_LIMIT = 2000;

/**
 * Paces one roll: it opens each stage, and holds the gate after it. The controller plans the stage's commands, and keeps
 * the state. So this can begin from any state, and never depends on its own history.
 */
export async function roll(first: Roll): Promise<Roll['state']> {
  const controller = getExternalWorkflowHandle(controllerOf(workflowInfo().taskQueue));
  const { id } = first;
  let state = first;
  setHandler(rollState, (next) => {
    if (next?.id === id) state = next;
  });

  try {
    while (!hasEnded(state)) {
      if (workflowInfo().historyLength > HISTORY_LIMIT) return await continueAsNew<typeof roll>(state);
      const before = state;
      const { revision } = before;
      describe(before);
      const decision = await unless(
        () => state.revision !== revision,
        () => decide(before),
      );
      if (decision) await controller.signal(rollDecided, { id, revision, decision });
      // The controller answers with the next state.
      await condition(() => (decision ? state.revision !== revision : state !== before), '10m');
    }
  } catch (error) {
    if (!isCancellation(error)) throw error;
    const order = { type: 'RollCancelled', by: 'a cancellation in Temporal' } as const;
    await CancellationScope.nonCancellable(() => controller.signal(rollOrdered, { id, order }));
    return 'cancelled';
  }
  describe(state);
  return state.state;
}

async function decide(state: Roll): Promise<RollDecision | undefined> {
  const action = nextAction(state);
  switch (action.do) {
    case 'wait':
      return undefined;
    case 'start': {
      const { id, pool, upTo } = state;
      return {
        type: 'StageStarted',
        zone: action.zone,
        size: action.size,
        excused: await findUnwell({ id, pool, upTo }, state.excused),
      };
    }
    case 'soak': {
      const refusals = await soak(state, action.gate, (detail) => describe(state, detail));
      return refusals.length > 0 ? { type: 'RollStopped', refusals } : { type: 'StagePassed' };
    }
    case 'stop':
      return { type: 'RollStopped', refusals: action.refusals };
    case 'pass':
      return { type: 'StagePassed' };
    case 'complete':
      return { type: 'RollCompleted' };
  }
}

/** Gives the work up as soon as it is out of date, as a soak is when the roll is paused. */
async function unless<T>(isStale: () => boolean, work: () => Promise<T>): Promise<T | undefined> {
  const scope = new CancellationScope();
  try {
    return await scope.run(() => Promise.race([work(), condition(isStale).then(() => undefined)]));
  } finally {
    scope.cancel();
  }
}

/** For Temporal's UI. */
function describe(state: Roll, detail?: string): void {
  const reasons = [...state.refusals, ...(hasEnded(state) ? [] : (state.outlook?.waits ?? []))];
  const lines = [
    `**${state.state}** pool ${literal(state.pool)}: ${literal(progressOf(state))}`,
    ...(detail ? [literal(detail)] : []),
    ...reasons.map(({ node = '', code, message }) => `- ${literal(`${node} ${code}: ${message}`)}`),
  ];
  setCurrentDetails(lines.join('\n\n'));
}
