import { setMaxListeners } from 'node:events';
import { activityInfo, cancellationSignal } from '@temporalio/activity';
import { DrainLock } from '../../kube/drain-lock.js';
import type { CommandEvent } from '../../model/events.js';
import { refused, type Verdict } from '../../model/refusal.js';
import type { ActivityContext } from '../context.js';
import { admit } from './admit.js';
import { Attempt } from './attempt/attempt.js';
import type { StepCommand } from './attempt/journal.js';
import { excusedByReclaim } from './attempt/reclaimed.js';
import { Refused } from './attempt/refused.js';
import { cordon } from './cordon.js';
import { deleteMachines } from './delete.js';
import { drainWave } from './drain.js';
import { callHook } from './hook.js';
import { runningJobs } from './jobs.js';
import { launch } from './launch.js';
import { leaveLoadBalancers } from './load-balancers.js';
import { mark } from './mark.js';
import { record } from './record.js';
import { release } from './release.js';
import { awaitRemoval } from './removal.js';
import { reserve } from './reserve.js';
import { awaitResume } from './resume.js';
import { revalidate } from './revalidate.js';
import { settle } from './settle.js';
import { closeUnused, deleteUnused } from './unused.js';
import { verify, verifyAfterDeletion } from './verify.js';

const ACTIVITIES = {
  admit,
  mark,
  revalidate,
  runningJobs,
  launch,
  reserve,
  callHook,
  cordon,
  drainWave,
  verify,
  leaveLoadBalancers,
  deleteMachines,
  awaitRemoval,
  verifyAfterDeletion,
  awaitResume,
  release,
  closeUnused,
  deleteUnused,
  settle,
  record,
};

/** Each activity without its `Attempt`: what the workflow passes, and what it gets back. */
export type CommandActivities = {
  [Name in keyof typeof ACTIVITIES]: (typeof ACTIVITIES)[Name] extends (
    attempt: Attempt,
    ...args: infer Args
  ) => Promise<infer Result>
    ? { args: Args; result: Result }
    : never;
};

export type { StepCommand };

/** The events are what the step caused or saw, also where it then said no. */
export type StepResult<Result> = Verdict<{ readonly value: Result }> & { readonly events: readonly CommandEvent[] };

type Implementation = (attempt: Attempt, ...args: never[]) => Promise<unknown>;
type Activity = (command: StepCommand, ...args: never[]) => Promise<StepResult<unknown>>;

export function commandActivities(context: ActivityContext): Record<string, Activity> {
  const lock = new DrainLock(context.api);
  return Object.fromEntries(
    Object.entries<Implementation>(ACTIVITIES).map(([name, step]) => [name, activityOf(context, lock, step)]),
  );
}

/** A workflow may act only under its own ID, never under another command's marks. */
function activityOf(context: ActivityContext, lock: DrainLock, step: Implementation): Activity {
  return async (command, ...args) => {
    const { workflowExecution, attempt: count } = activityInfo();
    const notAdmitted = (message: string): StepResult<never> => ({
      ...refused({ code: 'NotAdmitted', message }),
      events: [],
    });
    if (command.id !== workflowExecution?.workflowId) return notAdmitted("the command's ID is not the workflow's");
    if (!command.sources?.length && command.method !== 'ahead') return notAdmitted('the command names no node');

    const signal = cancellationSignal();
    setMaxListeners(0, signal);
    const seen = { ...command.seen, hasGap: command.seen.hasGap || count > 1 };
    const attempt = new Attempt(context, lock, { ...command, seen }, signal);
    const { events } = attempt.journal;
    try {
      return { ok: true, value: await step(attempt, ...args), events };
    } catch (error) {
      if (!(error instanceof Refused)) throw signal.aborted ? signal.reason : error;
      const refusals = excusedByReclaim(error.refusals, attempt.command, (name) => context.cache.node(name));
      return { ...refused(...refusals), events };
    } finally {
      await attempt.journal.flush();
    }
  };
}
